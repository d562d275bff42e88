"""A box, the surfaces that come near it, and what lies between them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ritzdsl.geometry.facets import Facets
from ritzdsl.geometry.measure import Measure, with_axis, without_axis
from ritzdsl.geometry.segments import joined
from ritzdsl.geometry.surfaces import Plane, Quadric, Surface

OUTSIDE = -1  # the label of what is not in the domain
Classifier = Callable[[np.ndarray], np.ndarray]
Pair = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Scene:
    """`classify` gives points their labels, which change only across the surfaces and facets."""

    low: np.ndarray
    high: np.ndarray
    rounding: np.ndarray  # along each axis, the distance below which two places are the same
    size: float  # the length over which an implicit function may vary
    classify: Classifier
    surfaces: Sequence[Surface] = ()
    facets: Facets | None = None
    blurred: bool = False  # the labels are read just off the scene, so they change only near its surfaces

    @property
    def dimension(self) -> int:
        return len(self.low)

    def holding(self, candidates: Iterable[Surface | Facets | None]) -> "Scene":
        """This scene with those of the candidates that come near its box."""
        low, high = self.low - self.rounding, self.high + self.rounding
        surfaces: dict[Surface, None] = {}
        corners = []
        for item in candidates if self.dimension else ():
            if isinstance(item, Facets):
                corners.append(item.near(low, high).corners)
            elif item is not None:
                factors = item.factors if isinstance(item, Quadric) else (item,)
                surfaces.update({factor: None for factor in factors if factor.meets(low, high)})
        facets = Facets(np.concatenate(corners)) if sum(map(len, corners)) else None
        return replace(self, surfaces=list(surfaces), facets=facets)

    def within(self, low: np.ndarray, high: np.ndarray) -> "Scene":
        return replace(self, low=low, high=high).holding([*self.surfaces, self.facets])

    @cached_property
    def interior(self) -> "Scene":
        """This scene without what only touches its box."""
        if not self.surfaces and not self.facets:
            return self
        surfaces = [s for s in self.surfaces if not isinstance(s, Plane) or self._divides(s)]
        facets = self.facets and self.facets.near(*self._shrunk)
        return replace(self, surfaces=surfaces, facets=facets or None)

    def _divides(self, plane: Plane) -> bool:
        return plane.meets(*self._shrunk)

    @cached_property
    def _shrunk(self) -> tuple[np.ndarray, np.ndarray]:
        return self.low + self.rounding, self.high - self.rounding

    def flats(self, axis: int) -> list[float]:
        """The positions of the planes and facets that are at right angles to an axis."""
        found = [s.position for s in self.surfaces if isinstance(s, Plane) and s.axis == axis]
        if self.facets:
            low, high = self.facets.low[:, axis], self.facets.high[:, axis]
            found += low[high - low <= self.rounding[axis]].tolist()
        return found

    def section(self, axis: int, *positions: float, classify: Classifier | None = None) -> "Scene":
        """What divides the planes `x[axis] = position`, laid over each other, in one dimension fewer."""
        low, high, rounding = (without_axis(v, axis) for v in (self.low, self.high, self.rounding))
        blurred = self.blurred or classify is not None
        classify = classify or (lambda points: self.classify(with_axis(points, axis, positions[0])))
        surfaces = [
            s for s in self.surfaces if not isinstance(s, Plane) or (s.axis != axis and self._divides(s))
        ]
        found: list[Surface | Facets] = []
        for position in positions if len(low) else ():
            found += [s.sliced(axis, position, self.rounding[axis]) for s in surfaces]
            if self.facets:
                traces = self.facets.sliced(axis, position, self.rounding[axis])
                found.append(Facets(joined(traces.corners)) if len(low) == 2 and traces else traces)
        section = Scene(low, high, rounding, self.size, classify, blurred=blurred)
        return section.holding(found).interior if found else section

    def probe(self) -> np.ndarray:
        """A point of the box, off its planes of symmetry, where surfaces tend to touch."""
        return self.low + (self.high - self.low) * (0.4617 + 0.0131 * (np.arange(self.dimension) % 7))


class PairCodes(dict[Pair, int]):
    """Gives each pair of labels a label of its own."""

    def __call__(self, labels: np.ndarray) -> np.ndarray:
        self[OUTSIDE, OUTSIDE] = OUTSIDE
        return np.array([self.setdefault((a, b), len(self)) for a, b in labels.T.tolist()], dtype=int)


@dataclass
class Cut:
    """Quadrature for what a scene holds, gathered in parts."""

    volumes: dict[int, list[Measure]] = field(default_factory=dict)
    boxes: dict[int, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)
    skins: dict[Pair, list[Measure]] = field(default_factory=dict)  # by (higher, lower) label
    whole: bool = False

    @staticmethod
    def undivided(scene: Scene) -> "Cut":
        label = int(scene.classify(scene.probe()[None])[0])
        return Cut(boxes={} if label == OUTSIDE else {label: (scene.low, scene.high)}, whole=True)

    def add_volume(self, label: int, measure: Measure) -> None:
        self.volumes.setdefault(label, []).append(measure)

    def add_box(self, label: int, low: np.ndarray, high: np.ndarray) -> None:
        if label in self.boxes:
            low, high = np.minimum(low, self.boxes[label][0]), np.maximum(high, self.boxes[label][1])
        self.boxes[label] = low, high

    def add_skin(self, behind: int, ahead: int, measure: Measure) -> None:
        """Keep a surface whose normals point from one label to another, with normals to the lower."""
        if behind < ahead:
            behind, ahead, measure = ahead, behind, measure.flipped()
        self.skins.setdefault((behind, ahead), []).append(measure)

    def absorb(self, section: "Cut", axis: int, position: float, thickness: float) -> None:
        for label, measures in section.volumes.items():
            self.add_volume(label, Measure.join(measures).lifted(axis, position).scaled(thickness))
        for pair, measures in section.skins.items():
            self.add_skin(*pair, Measure.join(measures).lifted(axis, position).scaled(thickness))
