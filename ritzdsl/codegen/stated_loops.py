"""The training loop of each stated method, as source."""

from ritzdsl.plan.stated import Method

_WORK_PER_BLOCK = 1e9  # weights times points times steps between two looks at the clock

_PGD = '''\
@jax.jit
def descend(model: DenseNetwork, start: DenseNetwork, terms: Terms, rate: float):
    """{block} steps of projected gradient descent over the whole sample."""

    def step(model, _):
        value, gradient = jax.value_and_grad(objective)(model, terms)
        model = jax.tree.map(lambda weight, slope: weight - rate * slope, model, gradient)
{projections}
        return model, value

    return jax.lax.scan(step, model, length={block})


def train(run: Run) -> Outcome:
    """The result is the last iterate."""
{training}
{prepare}
    while training.continues():
        model, values = descend(training.model, training.start, training.terms, {rate})
        training.record(model, values)
    return training.finish({figures}, rate={last_rate})
'''

_OPTAX = '''\
OPTIMISER = {optimiser}


@jax.jit
def descend(model: DenseNetwork, state: optax.OptState, start: DenseNetwork, terms: Terms):
    """{block} steps over the whole sample."""

    def loss(model):
        return objective(model, terms)

    def step(carried, _):
        model, state = carried
{update}
        model = optax.apply_updates(model, updates)
{projections}
        return (model, state), value

    return jax.lax.scan(step, (model, state), length={block})


def train(run: Run) -> Outcome:
{training}
    state = jax.jit(OPTIMISER.init)(training.start)
    while training.continues():
        (model, state), values = descend(training.model, state, training.start, training.terms)
        training.record(model, values)
    return training.finish({figures})
'''

_NEWTON = '''\
def train(run: Run) -> Outcome:
    """{meaning}"""
{training}
{project}
    newton = Newton(objective, training.terms, inner={inner}, {more}running=training.has_time)
    while training.continues() and not newton.done:
        model = newton.step(training.model)
        training.record(model, newton.value)
    return training.finish({figures})
'''

_OMITTED = "<omitted>"


def loop(method: Method, steps_are_stated: bool, figures: str) -> str:
    train = method.train
    steps = f"steps={train['steps']}" + ("" if steps_are_stated else ", may_stop_early=True")
    opening = [
        "setting = discretise(run.seed)",
        f'training = Training(run, setting, "{train.name}", {steps})',
    ]
    is_strong = train.name in ("newton", "lbfgs") and method.moves_inner
    if method.objective.name == "ritz" and is_strong and not steps_are_stated:
        fresh = f"energy_terms(setting.sample.fresh(), setting.scales, gamma={method.objective['gamma']})"
        opening += ["# Stop before the energy on other points rises.", f"training.watch(objective, {fresh})"]
    shared = {"training": _indented(opening, 1), "figures": figures}
    writer = {"pgd": _pgd, "newton": _newton}.get(train.name, _optax)
    return writer(method, shared).replace(f"{_OMITTED}\n", "")


def _indented(lines: list[str], depth: int) -> str:
    return "\n".join("    " * depth + line if line else "" for line in lines) or _OMITTED


def _projections(method: Method, start: str = "start") -> list[str]:
    lines = []
    if (eta := method.train["eta"]) is not None:
        lines.append(f"model = project_inner(model, {start}, eta={eta})  # an l2 ball around the start")
    if (zeta := method.train["zeta"]) is not None:
        lines.append(f"model = project_outer(model, zeta={zeta})  # an l1 ball for c")
    return lines


def _block(method: Method) -> int:
    """The steps in one compiled scan: a divisor of them all, so that it compiles once."""
    sample, steps = method.sample, method.train["steps"]
    points = sample["order"] ** 2 if sample.name == "gauss" else sample["interior"] + sample["boundary"]
    most = max(1, min(250, int(_WORK_PER_BLOCK / method.weights / points)))
    return max(size for size in range(1, most + 1) if steps % size == 0)


def _pgd(method: Method, shared: dict[str, str]) -> str:
    rate = method.train["rate"]
    return _PGD.format(
        block=_block(method),
        projections=_indented(_projections(method), 2),
        prepare=_indented([] if rate else ["stable = StableRate(objective, training)"], 1),
        rate=rate or "stable(training.model)",
        last_rate=rate or "stable.rate",
        **shared,
    )


def _optax(method: Method, shared: dict[str, str]) -> str:
    train, projections = method.train, _projections(method)
    update = [
        "value, gradient = jax.value_and_grad(loss)(model)",
        "updates, state = OPTIMISER.update(gradient, state)",
    ]
    if train.name == "adam":
        falling = f"optax.cosine_decay_schedule(0.01, {train['steps']}, alpha=0.01)"
        optimiser = f"optax.adam({train['rate'] or falling})"
    else:
        optimiser = "optax.lbfgs(memory_size=30)"
        search = "value=value, grad=gradient, value_fn=loss"
        update[1] = f"updates, state = OPTIMISER.update(gradient, state, model, {search})"
        if not projections:  # the line search has already been to the next model
            update[0] = "value, gradient = optax.value_and_grad_from_state(loss)(model, state=state)"
    return _OPTAX.format(
        optimiser=optimiser,
        block=_block(method),
        update=_indented(update, 2),
        projections=_indented(projections, 2),
        **shared,
    )


def _newton(method: Method, shared: dict[str, str]) -> str:
    projections = [f"    {line}" for line in _projections(method, "training.start")]
    project = ["", "def project(model):", *projections, "    return model", ""] if projections else []
    moved = "Gauss-Newton steps for every weight" if method.moves_inner else "Newton steps for c"
    return _NEWTON.format(
        meaning=f"Damped {moved}. A step is taken only if it lowers the objective.",
        project=_indented(project, 1),
        inner=method.moves_inner,
        more="project=project, " if projections else "",
        **shared,
    )
