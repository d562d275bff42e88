"""What acts at a distance: integrals and point values in equations, constraints, and point loads."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ritzdsl.geometry import Measure
from ritzdsl.geometry.measure import box_rule
from ritzdsl.runtime.patches.assembly import Linear
from ritzdsl.runtime.patches.operator import Operator, Rows, State
from ritzdsl.runtime.patches.space import Site, Space
from ritzdsl.runtime.system import Functional, Load

Tested = tuple[Rows, Linear | None]  # rows and, when linearising, their tests


@dataclass(frozen=True)
class Ledger:
    """The vector's scalars: the system's live ones, then multipliers; and which equation each one holds.

    Least squares gives every definition and constraint a Lagrange multiplier. Galerkin's method needs one
    only for a constraint that no unknown answers to: a source that must come out as zero.
    """

    operator: Operator
    least_squares: bool

    @cached_property
    def fixed(self) -> list[int]:
        """Unknowns that an outer loop sets: the eigenvalue, or those fitted to data."""
        system = self.operator.system
        return list(range(len(system.unknowns) if system.data else min(system.modes, 1)))

    @cached_property
    def functionals(self) -> dict[int, Functional]:
        system, first = self.operator.system, len(self.operator.system.unknowns)
        return {k: system.functionals[i - first] for k, i in enumerate(self.operator.live) if i >= first}

    @cached_property
    def constraint_count(self) -> int:
        constraints = self.operator.system.constraints
        return self.operator.kernel(constraints).rows[-1].stop if constraints else 0

    @cached_property
    def free(self) -> list[int]:
        return list(range(len(self.fixed), len(self.operator.system.unknowns)))

    @cached_property
    def multipliers(self) -> list[int]:
        extra = len(self.functionals) if self.least_squares else -len(self.free)
        return [len(self.operator.live) + k for k in range(self.constraint_count + extra)]

    @property
    def size(self) -> int:
        return len(self.operator.live) + len(self.multipliers)

    @cached_property
    def definitions(self) -> dict[int, int]:
        return dict(
            zip(self.functionals, self.multipliers if self.least_squares else self.functionals, strict=False)
        )

    @cached_property
    def constraints(self) -> list[int]:
        return (
            self.multipliers[len(self.functionals) :] if self.least_squares else self.free + self.multipliers
        )


class Couplings:
    def __init__(self, ledger: Ledger, space: Space) -> None:
        self.ledger, self.space, self.operator = ledger, space, ledger.operator
        self.region = self.operator.region

    def terms(self, state: State, linearise: bool) -> list[Tested]:
        terms = [self._load(load, site, state, linearise) for load, site in self._load_sites]
        terms += [self._functional(index, state, linearise) for index in self.ledger.functionals]
        if self.ledger.size:
            terms.append(self._book(state, linearise))
        if self.ledger.multipliers and not self.ledger.least_squares:
            terms.append(self._slack(state, linearise))
        return terms

    def on_faces(self, load: Load) -> bool:
        """Whether the load lies on a plane between patches, where it is a jump in the flux."""
        (axis, position), *more = load.at
        return not more and self.region.bounds[axis, 0] < position < self.region.bounds[axis, 1]

    @cached_property
    def _load_sites(self) -> list[tuple[Load, Site]]:
        return [
            (load, self._probe(load.at)) for load in self.operator.system.loads if not self.on_faces(load)
        ]

    def _probe(self, at: tuple[tuple[int, float], ...]) -> Site:
        """A site on the set where some axes are fixed, measured along the others."""
        space, region = self.space, self.region
        fixed, position = [axis for axis, _ in at], np.array([value for _, value in at])
        free = [axis for axis in range(len(region.axes)) if axis not in fixed]
        groups = []
        for index, patch in enumerate(space.patches if free else space.patches[:1]):
            low, high = np.array(patch.cell.low), np.array(patch.cell.high)
            rule = box_rule(low[free], high[free], tuple(patch.order[axis] for axis in free))
            points = np.empty((len(rule), len(region.axes)))
            points[:, free], points[:, fixed] = rule.points, position
            owners = space.owner(points)
            index = index if free else int(owners[0])
            inside = region.domain.contains(points[:, : region.space]) if region.domain and free else True
            groups.append((index, Measure(points, rule.weights)[(owners == index) & inside]))
        return space.site(groups)

    @cached_property
    def _anywhere(self) -> Site:
        return self.space.site([(0, Measure(self.space.patches[0].piece.volume.points[:1], np.ones(1)))])

    @cached_property
    def _functional_sites(self) -> dict[int, tuple[Site, np.ndarray]]:
        found, domain = {}, self.region.domain
        for index, functional in self.ledger.functionals.items():
            site = self.space.surface if functional.on else self.space.interior
            mask = np.ones(len(site.weights), bool)
            if functional.kind == "value":
                site, mask = self._probe(tuple(enumerate(functional.at))), np.ones(1, bool)
            elif functional.on and domain:
                mask = ~site.shared & functional.on.selects(domain, site.points, site.normals)
            elif functional.within:
                mask = functional.within.contains(site.points)
            found[index] = site, mask[:, None]
        return found

    def _load(self, load: Load, site: Site, state: State, linearise: bool) -> Tested:
        rows = self.operator.rows([load.strength], site, state, linearise)
        if not linearise:
            return rows, None
        test = self.operator.zero(state, site, 1, test=True)
        radial = self.region.domain.radial if self.region.domain else None
        test.jets[:, 0, load.component, 0] = 1 if radial is None else 2 * np.pi * site.points[:, radial]
        return rows, test

    def _functional(self, index: int, state: State, linearise: bool) -> Tested:
        """The integral's share of `scalar - integral = 0` and, in least squares, its multiplier's pull."""
        (site, mask), equation = self._functional_sites[index], self.ledger.definitions[index]
        integrand = self.operator.rows([self.ledger.functionals[index].integrand], site, state, linearise)
        rows = Rows.stack(
            [integrand.masked(mask), self.operator.scalar_rows(state, site, [equation], linearise)]
        )
        if not linearise:
            return rows, None
        test = self.operator.zero(state, site, 2, test=True)
        test.scalars[:, 0, equation] = -1
        if self.ledger.least_squares:
            test.jets[:, 1], test.scalars[:, 1] = -rows.slopes.jets[:, 0, 0], -rows.slopes.scalars[:, 0]
            test.scalars[:, 1, self.ledger.fixed] = 0
        return rows, test

    def _book(self, state: State, linearise: bool) -> Tested:
        """The equations' parts that hold scalars alone."""
        ledger, site = self.ledger, self._anywhere
        scalars = self.operator.scalar_rows(state, site, range(ledger.size), linearise)
        scalars.values[..., ledger.fixed] = 0
        constraints = self.operator.rows(self.operator.system.constraints, site, state, linearise)
        rows = Rows.stack([scalars, constraints])
        if not linearise:
            return rows, None
        test = self.operator.zero(state, site, ledger.size + ledger.constraint_count, test=True)
        book = test.scalars[0]
        book[list(ledger.definitions), list(ledger.definitions.values())] = 1
        book[ledger.size + np.arange(ledger.constraint_count), ledger.constraints] = 1
        if ledger.least_squares:
            book[list(ledger.definitions.values()), list(ledger.definitions)] = 1
            book[ledger.constraints] = constraints.slopes.scalars[0]
        book[:, ledger.fixed] = 0
        book[ledger.fixed, ledger.fixed] = 1
        return rows, test

    def _slack(self, state: State, linearise: bool) -> Tested:
        """A source for each multiplier. The verifier's differs, so the two agree only if it is 0."""
        site, operator = self.space.interior, self.operator
        rows = operator.scalar_rows(state, site, self.ledger.multipliers, linearise)
        if not linearise:
            return rows, None
        read = operator.jets_of(functional.integrand for functional in self.ledger.functionals.values())
        components = sorted({jet.component for jet in read})
        shape = (len(self.ledger.multipliers), len(components))
        random = np.random.default_rng(self.space.kind.seed is None)
        level, tilt = random.uniform(0.5, 1.5, shape), random.uniform(-1, 1, (len(self.region.axes), *shape))
        test = operator.zero(state, site, shape[0], test=True)
        centred = (site.points - self.region.bounds.mean(axis=1)) / self.region.extent
        test.jets[..., 0][..., components] = level + np.tensordot(centred, tilt, 1)
        return rows, test
