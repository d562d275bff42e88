"""The range of each of a traced function's data over boxes, by interval arithmetic.

Data are the values that depend on the coordinates alone. The ranges serve to find where data change fast,
not as proofs: nothing is rounded outward, and across a jump the range is that of one side.
"""

from collections.abc import Mapping

import numpy as np

from ritzdsl.runtime.interpreter import Program, Step

Range = tuple[np.ndarray, np.ndarray]

_EVEN = {"abs", "square", "cosh"}
_AT_CORNERS = {"sub", "mul", "lt", "le", "gt", "ge", "atan2"}  # monotonic in each operand


def ranges(program: Program, arguments: Mapping[int, Range]) -> dict[int, Range]:
    """By place in the program, the range of every value that follows from these arguments."""
    known = {place: (value, value) for place, value in program.constants.items()} | dict(arguments)
    with np.errstate(all="ignore"):
        for step in program.steps:
            if all(place in known for place in step.inputs) and (
                found := _range(step, [known[k] for k in step.inputs])
            ):
                known[step.outputs[0]] = found
    return known


def _range(step: Step, operands: list[Range]) -> Range | None:
    name = step.name
    if name in ("eq", "ne", "tan", "reduce_prod") or not operands:
        return None
    low, high = operands[0]
    if name == "select_n":
        return _chosen(*operands) if len(operands) == 3 else None
    if name in ("sin", "cos"):
        shift = np.pi / 2 * (name == "sin")
        return _cosine(low - shift, high - shift)
    if name in ("sqrt", "log", "pow"):
        operands[0] = np.maximum(low, 0.0), np.maximum(high, 0.0)
    power = step.params.get("y", 1)
    if name in _EVEN or power % 2 == 0:
        operands[0] = magnitudes(low, high)
    if name in _AT_CORNERS or name in ("div", "pow"):
        ends = [step.apply(a, b) for a in operands[0] for b in operands[1]]
    else:
        ends = [step.apply(*side) for side in zip(*operands, strict=True)]
    if ends[0] is None:
        return None
    stacked = np.array(np.broadcast_arrays(*ends))  # type: ignore[arg-type]
    least, most = stacked.min(axis=0), stacked.max(axis=0)
    if name == "div" or (power < 0 and power % 2):
        pole = (operands[-1][0] < 0) & (operands[-1][1] > 0)
        return np.where(pole, -np.inf, least), np.where(pole, np.inf, most)
    return least, most


def magnitudes(low: np.ndarray, high: np.ndarray) -> Range:
    return np.maximum(np.maximum(low, -high), 0.0), np.maximum(-low, high)


def _cosine(low: np.ndarray, high: np.ndarray) -> Range:
    def passes(phase: float) -> np.ndarray:
        return np.floor((high - phase) / (2 * np.pi)) >= np.ceil((low - phase) / (2 * np.pi))

    ends = np.cos(low), np.cos(high)
    return np.where(passes(np.pi), -1.0, np.minimum(*ends)), np.where(passes(0.0), 1.0, np.maximum(*ends))


def _chosen(condition: Range, otherwise: Range, then: Range) -> Range:
    """Where the condition goes both ways, the branch that varies more, or else the larger."""
    if then[0].dtype.kind == "b":
        return otherwise[0] & then[0], otherwise[1] | then[1]
    widths = [high - low for low, high in (otherwise, then)]
    livelier = np.where(widths[0] == widths[1], np.abs(then[1]) > np.abs(otherwise[1]), widths[1] > widths[0])
    taken = np.where(condition[0] == condition[1], condition[0], livelier)
    return np.where(taken, then[0], otherwise[0]), np.where(taken, then[1], otherwise[1])
