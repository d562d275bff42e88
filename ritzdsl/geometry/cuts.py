"""Quadrature for a scene of any dimension: its inside, its sides, and faces across it."""

import numpy as np

from ritzdsl.errors import refusal
from ritzdsl.geometry.arcs import roots_along
from ritzdsl.geometry.measure import Measure, box_rule, with_axis
from ritzdsl.geometry.roots import distinct
from ritzdsl.geometry.scene import OUTSIDE, Cut, Pair, PairCodes, Scene
from ritzdsl.geometry.slices import plan_slices, stack_slices
from ritzdsl.geometry.spheres import cut_by_sphere, lone_sphere
from ritzdsl.geometry.surfaces import Implicit
from ritzdsl.geometry.sweep import sweep


def cut_box(scene: Scene, order: tuple[int, ...], skins: bool = True) -> Cut:
    """Each label's volume and, with `skins`, the surfaces between labels and the boundary on the sides."""
    inner = scene.interior
    if not inner.surfaces and not inner.facets:
        cut = Cut.undivided(scene)
    elif scene.dimension == 1:
        cut = _intervals(inner, order)
    elif scene.dimension == 2:
        cut = sweep(inner, order, skins)
    elif scene.dimension == 3:
        cut = _solids(inner, order, skins)
    else:
        message = "in more than three dimensions, only boxes and balls can be integrated over"
        raise refusal(message, remedy="use one box or one ball")
    if cut.whole:
        cut.volumes = {label: [box_rule(scene.low, scene.high, order)] for label in cut.boxes}
    if skins and cut.volumes and scene is not inner:
        _add_sides(scene, order, cut)
    return cut


def face(scene: Scene, axis: int, below: float, above: float, order: tuple[int, ...]) -> dict[Pair, Measure]:
    """A flat face, by the labels just under `x[axis] = below` and just over `above`, where its points lie."""
    step, codes = 2 * scene.rounding[axis], PairCodes()

    def classify(points: np.ndarray) -> np.ndarray:
        both = np.concatenate([with_axis(points, axis, below - step), with_axis(points, axis, above + step)])
        return codes(scene.classify(both).reshape(2, -1))

    section = scene.section(axis, *{below, above}, classify=classify)
    volumes = cut_box(section, order[:axis] + order[axis + 1 :], skins=False).volumes
    normal = with_axis(np.zeros(section.dimension), axis, 1.0)
    return {
        pair: Measure.join(volumes[code]).lifted(axis, below).facing(normal)
        for pair, code in codes.items()
        if code in volumes
    }


def _solids(scene: Scene, order: tuple[int, ...], skins: bool) -> Cut:
    if sphere := lone_sphere(scene):
        return cut_by_sphere(scene, *sphere, max(order), skins)
    plan = plan_slices(scene)
    cut, axis = stack_slices(scene, plan, order, skins), plan.axis
    flats = distinct(scene.flats(axis), scene.low[axis], scene.high[axis], scene.rounding[axis])[1:-1]
    for position in flats if skins else ():
        for (below, above), measure in face(scene, axis, position, position, order).items():
            if below != above:
                cut.add_skin(below, above, measure)
    return cut


def _add_sides(scene: Scene, order: tuple[int, ...], cut: Cut) -> None:
    for axis in range(scene.dimension):
        flats = scene.flats(axis)
        for inside, position in ((1, scene.low[axis]), (0, scene.high[axis])):
            if any(abs(flat - position) <= scene.rounding[axis] for flat in flats):
                for pair, measure in face(scene, axis, position, position, order).items():
                    if pair[1 - inside] == OUTSIDE:
                        cut.add_skin(*pair, measure)


def interval_ends(scene: Scene) -> np.ndarray:
    """The ends of a line scene, and the places between them where its label may change."""
    low, high, found = scene.low[0], scene.high[0], scene.flats(0)
    for surface in scene.surfaces:
        if isinstance(surface, Implicit):
            steps = roots_along(surface, scene.low, scene.high - scene.low)
            found += (low + (high - low) * steps).tolist()
    return distinct(found, low, high, scene.rounding[0])


def _intervals(scene: Scene, order: tuple[int, ...]) -> Cut:
    ends = interval_ends(scene)
    labels = scene.classify((ends[:-1] + 0.4617 * np.diff(ends))[:, None])
    changes = np.flatnonzero(labels[1:] != labels[:-1]) + 1
    ends, labels = ends[[0, *changes, -1], None], labels[[0, *changes]].tolist()
    cut = Cut(whole=len(labels) == 1)
    for k, label in enumerate(labels):
        if label != OUTSIDE:
            cut.add_volume(label, box_rule(ends[k], ends[k + 1], order))
            cut.add_box(label, ends[k], ends[k + 1])
        if k:
            cut.add_skin(labels[k - 1], label, Measure(ends[k : k + 1], np.ones(1), np.ones((1, 1))))
    return cut
