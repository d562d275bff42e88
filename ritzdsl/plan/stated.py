"""A stated method in full: what the file says, and the compiler's choice wherever it says nothing."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ritzdsl.plan.model import Decision, Objective
from ritzdsl.problem.model import Problem

# Past this many weights a Gauss-Newton step on all of them takes many seconds, so it moves c alone.
MOST_NEWTON_WEIGHTS = 6000

# By the number of axes.
_SINE_UNITS = {1: 128, 2: 600, 3: 1200}
_GAUSS_ORDER = {1: 256, 2: 48, 3: 20}
_SMALL_GAUSS_ORDER = {1: 64, 2: 16, 3: 10}


@dataclass(frozen=True)
class Setting:
    """One of the four method statements, with every argument filled in."""

    name: str
    arguments: Mapping[str, Any]

    def __getitem__(self, argument: str) -> Any:
        return self.arguments[argument]


@dataclass(frozen=True)
class Method:
    objective: Setting
    network: Setting  # `pnn`, or `waves` for the compiler's own sine units
    sample: Setting
    train: Setting
    weights: int
    moves_inner: bool
    decisions: tuple[Decision, ...]


class _Chooser:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.axes = problem, len(problem.coordinates)
        self.components = sum(len(field.components) for field in problem.fields)
        self.decisions: list[Decision] = []

    def name(self, word: str, default: str) -> str:
        return self.problem.method[word].name if word in self.problem.method else default

    def stated(self, word: str) -> Mapping[str, Any]:
        return self.problem.method[word].arguments if word in self.problem.method else {}

    def fill(self, word: str, name: str, reason: str, **defaults: Any) -> Setting:
        stated = self.stated(word)
        chosen = [
            f"{key} = {value}" for key, value in defaults.items() if key not in stated and value is not None
        ]
        if chosen:
            self.decisions.append(Decision(word, f"{name}({', '.join(chosen)})", reason))
        return Setting(name, {**defaults, **stated})

    def train(self) -> Setting:
        name = self.name("train", "newton")
        if name == "pgd":
            reason = "with no `rate`, a stable one comes from the measured curvature"
            return self.fill("train", name, reason, steps=10_000, rate=None, eta=10, zeta=100)
        if name == "adam":
            reason = "with no `rate`, it falls from 0.01 to 0.0001"
            return self.fill("train", name, reason, steps=5000, rate=None, eta=None, zeta=None)
        steps, reason = (2000, "the default") if name == "lbfgs" else (150, "it stops once no step gains")
        return self.fill("train", name, reason, steps=steps, eta=None, zeta=None)

    def sample(self, objective: str, train: str) -> Setting:
        name = "uniform" if objective == "holder" else "gauss" if self.axes <= 3 else "sobol"
        name = self.name("sample", name)
        if name == "gauss":
            orders = (
                _GAUSS_ORDER
                if train == "newton" and "network" not in self.problem.method
                else _SMALL_GAUSS_ORDER
            )
            order = orders.get(self.axes, max(2, round(4096 ** (1 / self.axes))))
            order *= 2 if train == "newton" and orders is _SMALL_GAUSS_ORDER and self.axes < 3 else 1
            return self.fill("sample", name, "a rule that the network cannot slip between", order=order)
        cheap = self.axes == 1 and train == "newton" and "network" not in self.problem.method
        interior = self.stated("sample").get("interior", 65_536 if cheap and objective == "holder" else 4096)
        boundary = math.ceil(interior * (1.5 if objective == "holder" and self.axes > 2 else 0.25))
        reason = "the Hölder weights assume independent points" if objective == "holder" else "the default"
        return self.fill("sample", name, reason, interior=interior, boundary=boundary)

    def network(self, objective: str, train: str, sample: Setting) -> Setting:
        if train == "newton" and "network" not in self.problem.method:
            if self.axes > 3:
                reason, init = (
                    "few enough weights for a step on all of them",
                    round(2 / math.sqrt(self.axes), 2),
                )
                subnets = max(8, min(80, 2500 // (self.axes + 4) // self.components))
                return self.fill(
                    "network", "pnn", reason, subnets=subnets, width=1, depth=2, activation="tanh", init=init
                )
            reason = "with fixed sine units, one Newton step for c solves a linear problem"
            return self.fill("network", "waves", reason, subnets=self._sine_units(objective, sample))
        levels = math.ceil(math.log2(self.axes + 1))
        width, depth = (2 ** (levels + 1), levels + 2) if train == "pgd" else (16, 3)
        reason = "the paper's width and depth for a solution in H^2" if train == "pgd" else "the default"
        width = self.stated("network").get("width", width)
        subnets = max(1, (128 if train == "pgd" else 48) // width)
        init = round(min(1.0, 2 / math.sqrt(width)), 2)
        return self.fill(
            "network", "pnn", reason, subnets=subnets, width=width, depth=depth, activation="tanh", init=init
        )

    def _sine_units(self, objective: str, sample: Setting) -> int:
        """As many as the points can pin down. An energy exploits every error of its quadrature."""
        if sample.name == "gauss":
            most = (0.55 * sample["order"]) ** self.axes
        elif objective == "ritz":
            most = sample["interior"] ** (0.3 if sample.name == "uniform" else 0.5)
        else:
            most = sample["interior"] / 4
        return max(4, int(min(most, _SINE_UNITS[self.axes], 3000 / self.components)))

    def weights(self, network: Setting) -> int:
        inputs = self.axes + (len(self.problem.domain.periodic) if self.problem.domain else 0)
        width, depth = network.arguments.get("width", 1), network.arguments.get("depth", 2)
        one = width * (inputs + 1) + (depth - 2) * width * (width + 1) + width + 1
        return self.components * network["subnets"] * (one + 1)


def choose_method(problem: Problem, objective: Objective) -> Method:
    choose = _Chooser(problem)
    train = choose.train()
    sample = choose.sample(objective, train.name)
    network = choose.network(objective, train.name, sample)
    weights = choose.weights(network)
    moves_inner = train.name != "newton" or (
        network.name == "pnn" and weights <= MOST_NEWTON_WEIGHTS and train["eta"] != 0
    )
    if train.name == "newton":
        moved = "every weight, by damped Gauss-Newton" if moves_inner else "c alone"
        reason = (
            f"a stated network of up to {MOST_NEWTON_WEIGHTS} weights moves as a whole; this has {weights}"
        )
        choose.decisions.append(
            Decision("a step moves", moved, reason if network.name == "pnn" else "the units are fixed")
        )
    if objective == "holder":
        stated = choose.fill("objective", objective, "the default", alpha=1, lambda_r=1, lambda_b=1)
    else:
        # Nitsche's penalty must outweigh the steepest slope that the training can find; more only slows it.
        gamma = {"newton": 2000 if network.name == "waves" else 500}.get(train.name, 50)
        if network.name == "waves":
            gamma = max(gamma, round(10 * network["subnets"] ** (2 / choose.axes)))
        stated = Setting(objective, {"gamma": gamma} if objective == "ritz" else {})
    return Method(stated, network, sample, train, weights, moves_inner, tuple(choose.decisions))
