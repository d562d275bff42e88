"""Why a solve stops short, in the user's terms."""

import numpy as np

from ritzdsl.runtime.outcome import Diagnosis
from ritzdsl.runtime.system import System

LOOSER = "ask for a looser tolerance"
REASONS = {
    "no root": (
        "Newton's method finds no solution: there may be none, or the problem is singular or at resonance",
        "check the data, give a `guess`, or reach these values in steps with --set and --from",
    ),
    "singular": (
        "the problem is so near to singular that the data hardly determine the solution",
        "move away from the resonance or the turning point, or add a `constraint` that fixes what is free",
    ),
    "stalled": (
        "the error stopped falling as the network grew",
        f"{LOOSER}; or look there for a singularity, a resonance or data that contradict each other",
    ),
    "memory": ("the network that is needed does not fit in memory", LOOSER),
    "blow-up": (
        "no step in time is short enough: the solution blows up, or the problem is ill-posed",
        "end the time interval earlier, and check the signs in the equations",
    ),
    "shock": (
        "the solution has a jump, which smooth sub-networks cannot follow",
        "add the diffusion that the physics has, or smooth the initial data",
    ),
    "unchecked": (
        "the time ran out before the result could be checked, so its estimate is rough",
        f"raise --time-limit, or {LOOSER}",
    ),
    "interrupted": ("the solve was interrupted, so its estimate is rough", "continue it with --from"),
    "too slow": ("the time limit is too short for this tolerance", f"raise --time-limit, or {LOOSER}"),
    "unmet": (
        "the equations and conditions cannot all be met",
        "look for conditions or constraints that contradict each other, or for a resonance",
    ),
    "unseen": (
        "the data have more fine detail than could be searched for",
        "smooth the data, or state their jumps with `if`",
    ),
    "pinch": (
        "two materials of high contrast touch at a point, through which passes a flux that no patch resolves",
        "give the contact the width, or the gap, that it really has",
    ),
    "saddle": (
        "the state found is not a minimum of the energy",
        "give a `guess` near the minimum that you want",
    ),
    "complex": ("some of the lowest eigenvalues are not real", "check that the operator is symmetric"),
    "too few": (
        "the problem has fewer eigenvalues than were asked for",
        "ask for fewer, or check where the eigenvalue enters",
    ),
    "undetermined": (
        "the data cannot determine it",
        "measure where it has an effect, give a nearer first guess, or fix an unknown that it trades with",
    ),
    "underdetermined": (
        "the data cannot determine it to this tolerance",
        f"{LOOSER}, measure more where it has an effect, or write it as a formula with a few unknowns",
    ),
    "nothing to fit": (
        "the solution does not match the data, and no unknown is left that could make it",
        "state the missing conditions, with an `unknown` for each value that the data are to determine",
    ),
    "poor fit": (
        "the best fit that was found misses much of the data, so a better one may lie elsewhere",
        "give nearer first guesses, and check the equations and the data's units",
    ),
    "tied": (
        "a `constraint` acts only on what is being fitted to the data",
        "write one unknown in terms of the others with `let`, or give the known value as a row of data",
    ),
    "no fit": ("the fit to the data did not settle", "give a better first guess, or more data"),
}


class Stop(Exception):
    """Training cannot go on. `point` gives the leading or named coordinates of the trouble."""

    def __init__(self, reason: str, where: str = "throughout the domain", field: str | None = None) -> None:
        self.reason, self.where, self.field = reason, where, field

    def diagnosis(self, field: str) -> Diagnosis:
        return Diagnosis(self.field or field, self.where, *REASONS[self.reason])


def place(system: System, axes: tuple[int, ...], point: np.ndarray, time: float | None = None) -> str:
    named = dict(zip(axes, point, strict=True)) | ({} if time is None else {system.dimension: time})
    return "near " + ", ".join(f"{system.coordinates[axis]} = {named[axis]:.4g}" for axis in sorted(named))
