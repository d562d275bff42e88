"""The method section of a generated module, for the default solver."""

from ritzdsl.codegen.section import Section
from ritzdsl.forms.model import Forms
from ritzdsl.plan.model import Plan
from ritzdsl.problem.model import Problem

IMPORTS = [
    "import jax",
    "from ritzdsl.runtime.objective import Points",
    "from ritzdsl.runtime.outcome import Outcome, Run",
    "from ritzdsl.runtime.patches.driver import Trainer",
    "from ritzdsl.runtime.patches.network import PatchNetwork",
    "from ritzdsl.runtime.verdict import conclude",
]

RESIDUALS = '''
def objective(model: PatchNetwork, points: Points) -> jax.Array:
    """The mean squared residuals of the Equinox model. Try `eqx.filter_grad` with `Points(SYSTEM)`.

    {how}
    """
    inside = sum(points.mean_square(equation.residual, model) for equation in SYSTEM.equations)
    return inside + sum(points.mean_square(one.residual, model, one.where) for one in SYSTEM.conditions)
'''

ENERGY = '''
def objective(model: PatchNetwork, points: Points) -> jax.Array:
    """The energy of the Equinox model. Try `eqx.filter_grad` with `Points(SYSTEM)`.

    Training minimises it on Gauss rules, with Nitsche's terms where values are held and patches meet.
    """
    return sum(points.integral(term.density, model, term.on) for term in SYSTEM.energy)
'''

OBJECTIVES = {
    "galerkin": RESIDUALS.format(
        how="Training makes the same residuals orthogonal to every sub-network, which is Galerkin's method."
    ),
    "residual": RESIDUALS.format(
        how="Training minimises them on Gauss rules, each row scaled, with the jumps between patches."
    ),
    "ritz": ENERGY,
}

TRAIN = '''
def train(run: Run) -> Outcome:
    """Grow the network until an independent check puts its error within the tolerance."""
    trainer = Trainer(SYSTEM, run, "{objective}")
    while not trainer.exhausted:
        trainer.fit()  # Newton's steps for c, and new sub-networks wherever the solution is rough
        evidence = trainer.verify()  # against a solution in polynomials, on other points
        if evidence.shows(trainer.tolerance):
            break
        trainer.tighten()
    return conclude(SYSTEM, run, *trainer.best)
'''


def section(problem: Problem, forms: Forms, plan: Plan) -> Section:
    parts = OBJECTIVES[plan.objective], TRAIN.format(objective=plan.objective)
    return Section(IMPORTS, "\n\n\n".join(part.strip() for part in parts))
