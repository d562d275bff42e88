"""Which component each row determines."""

from collections.abc import Sequence

import numpy as np
import sympy as sp

from ritzdsl.errors import refusal
from ritzdsl.forms.jets import columns, jets_in, space_order, time_order
from ritzdsl.problem.model import Problem


def pair_rows(problem: Problem, rows: Sequence[Sequence[sp.Expr]]) -> list[int]:
    """A different component for each row of each equation."""
    _check_count(problem, sum(map(len, rows)))
    scores = np.array(
        [_scores(problem, row, place, len(lines)) for lines in rows for place, row in enumerate(lines)]
    )
    if len(scores) == 1:
        return [int(scores.argmax())]
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    scores[np.diag_indices(len(scores))] += 1  # the file's own order settles a tie
    return min_weight_full_bipartite_matching(csr_array(scores), maximize=True)[1].tolist()


def _scores(problem: Problem, row: sp.Expr, place: int, count: int) -> np.ndarray:
    """How well the row determines each component.

    A component that a row lacks still scores, since a constraint such as `div(u) = 0` determines a pressure.
    One second derivative outweighs any number of first ones, and so does a vector's row for its own entry.
    """
    scores = np.ones(len(columns(problem)), dtype=np.int64)
    jets = jets_in(row)
    for component in {jet.component for jet in jets}:
        own = [jet for jet in jets if jet.component == component]
        in_time = max(time_order(jet, problem) * (not space_order(jet, problem)) for jet in own)
        in_space = max(space_order(jet, problem) for jet in own)
        unmixed = any(len(jet.axes) == in_space and len(set(jet.axes)) == 1 for jet in own)
        scores[component] += 10**9 * in_time + (10**5 * in_space + 10**4 * unmixed if in_space > 1 else 0)
        scores[component] += 10 * (1 + min(in_space, 1))
    for field in problem.fields:
        if len(field.components) == count > 1:
            scores[field.components[place]] += 100
    return scores


def _check_count(problem: Problem, rows: int) -> None:
    names = columns(problem)
    if rows == len(names) or (0 < rows < len(names) and problem.data):
        return
    counts = f"{rows} scalar equation{'s' * (rows != 1)} for {len(names)} ({', '.join(names[:8])})"
    if rows < len(names):
        remedy = "add an equation, or `data` to find a field from; a known function is a `let`, not a `field`"
        raise refusal(
            f"there are more field components than equations: {counts}", problem.fields[-1].span, remedy
        )
    remedy = "a condition on the boundary or at the first time goes in `on`, and one number in `constraint`"
    raise refusal(
        f"there are more equations than field components: {counts}", problem.equations[-1].span, remedy
    )
