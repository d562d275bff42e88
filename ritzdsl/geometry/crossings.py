"""Where the curves of a plane scene cross or touch each other."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from ritzdsl.geometry.arcs import Arc
from ritzdsl.geometry.roots import smooth_roots
from ritzdsl.geometry.scene import Scene
from ritzdsl.geometry.surfaces import Quadric, Surface


def curve_crossings(arcs: Sequence[Arc], scene: Scene) -> Iterator[tuple[Surface, Surface, np.ndarray]]:
    """Pairs of the arcs' curves, and the positions along the arcs' axis at which they meet."""
    curves = {arc.surface: _ellipse(arc.surface) for arc in arcs}
    boxes = {}
    for curve, ellipse in curves.items():
        reach = np.hypot(*ellipse[1]) + scene.rounding if ellipse else np.inf
        centre = ellipse[0] if ellipse else scene.low
        boxes[curve] = (*(centre - reach).tolist(), *(centre + reach).tolist())
    # The smaller curve is followed, since positions along it have the smaller errors.
    for first, second in combinations(sorted(curves, key=lambda curve: boxes[curve][2] - boxes[curve][0]), 2):
        a, b, ellipse = boxes[first], boxes[second], curves[first]
        if a[0] > b[2] or b[0] > a[2] or a[1] > b[3] or b[1] > a[3]:
            continue
        if ellipse and isinstance(second, Quadric):
            yield first, second, _round_ellipse(*ellipse, second, scene)[:, arcs[0].graph.axis]
        else:
            yield from (
                (first, second, _along_arc(arc, second, scene)) for arc in arcs if arc.surface is first
            )


def _ellipse(curve: Surface) -> tuple[np.ndarray, np.ndarray] | None:
    return curve.ellipse if isinstance(curve, Quadric) else None


def _round_ellipse(centre: np.ndarray, axes: np.ndarray, conic: Quadric, scene: Scene) -> np.ndarray:
    """The conic's level round an ellipse is a quartic in `exp(i angle)`."""

    def points(angles: np.ndarray) -> np.ndarray:
        return centre + np.outer(np.cos(angles), axes[0]) + np.outer(np.sin(angles), axes[1])

    def is_on(angles: np.ndarray) -> np.ndarray:
        return (
            np.abs(conic.level(points(angles))) <= np.abs(conic.gradient(points(angles), 0)) @ scene.rounding
        )

    form, slopes = axes @ conic.arrays[0] @ axes.T, axes @ conic.gradient(centre, 0)
    second, first = (form[0, 0] - form[1, 1]) / 4 - 0.5j * form[0, 1], (slopes[0] - 1j * slopes[1]) / 2
    second *= abs(second) > 1e-15 * abs(first)
    roots = np.roots(
        [second, first, conic.level(centre) + form.trace() / 2, first.conjugate(), second.conjugate()]
    )
    roots = roots[np.abs(np.abs(roots) - 1) < 1e-3]
    if len(roots) > 1:
        # Where the curves touch, rounding scatters a multiple root, but leaves its mean in place.
        close = np.abs(roots[:, None] - roots) < 4e-3
        means = close @ roots / close.sum(axis=1)
        roots = np.where(is_on(np.angle(means)), means, roots)
    return points(np.angle(roots))


def _along_arc(arc: Arc, curve: Surface, scene: Scene) -> np.ndarray:
    steepness = np.abs(curve.gradient(arc.at(np.linspace(0, 1, 5))[0], scene.size)).max(axis=0)
    return arc.stretch.position(smooth_roots(lambda t: curve.level(arc.at(t)[0]), steepness @ scene.rounding))
