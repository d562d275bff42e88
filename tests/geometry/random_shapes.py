"""Seeded random domains and tilings, and the divergence theorem on them."""

import numpy as np

from ritzdsl.errors import RitzError
from ritzdsl.geometry import Ball, Box, Cylinder, Domain, Ellipse, Polygon


def random_simple_shape(rng, dimension, snapped):
    """With `snapped`, all sizes are in quarters, so that shapes touch and share edges."""

    def draw(low, high, *size):
        values = rng.uniform(low, high, size)
        return np.round(4 * values) / 4 if snapped else values

    centre = draw(-0.6, 0.6, dimension)
    match rng.integers(4):
        case 0:
            return Box(centre - draw(0.2, 0.9, dimension), centre + draw(0.2, 0.9, dimension))
        case 1:
            return Ball(centre, draw(0.2, 0.9))
        case 2:
            return Ellipse(centre, draw(0.2, 0.9, dimension))
    if dimension == 3:
        step = draw(0.2, 0.8, 3) * (
            rng.permutation([1, 0, rng.integers(2)]) if snapped else rng.choice([-1, 1], 3)
        )
        return Cylinder(centre - step, centre + step, draw(0.2, 0.6))
    angles = 2 * np.pi * (np.arange(5) + rng.uniform(0, 0.5, 5)) / 5
    vertices = centre + rng.uniform(0.4, 1, (5, 1)) * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    return Polygon(np.round(4 * vertices) / 4 if snapped else vertices)


def random_domain(seed, dimension):
    rng, snapped = np.random.default_rng(seed), seed % 2
    for _ in range(50):
        try:
            shape = random_simple_shape(rng, dimension, snapped)
            for _ in range(rng.integers(1, 4 if dimension == 2 else 3)):
                other = random_simple_shape(rng, dimension, snapped)
                shape = [shape + other, shape - other, shape - other, shape & other][rng.integers(4)]
            regions = [
                random_simple_shape(rng, dimension, snapped) for _ in range(rng.integers(5 - dimension))
            ]
            return Domain(shape, regions=regions)
        except RitzError:
            continue
    raise AssertionError("only empty shapes were drawn")


def random_tiling(domain, seed, count):
    rng, boxes = np.random.default_rng(seed), [(domain.low, domain.high)]
    for _ in range(count - 1):
        low, high = boxes.pop(rng.integers(len(boxes)))
        axis, lower, upper = np.argmax(high - low), high.copy(), low.copy()
        middle = low[axis] + (high - low)[axis] * rng.uniform(0.3, 0.7)
        snapped = round(4 * middle) / 4
        lower[axis] = upper[axis] = snapped if seed % 2 and low[axis] < snapped < high[axis] else middle
        boxes += [(low, lower), (upper, high)]
    return boxes


def surfaces_round(domain, piece, low, high, order):
    """Everything that bounds a piece, with outward normals."""
    yield piece.boundary
    yield from piece.interfaces.values()
    for axis in range(domain.dimension):
        for side, position in ((1, low[axis]), (0, high[axis])):
            for labels, wall in domain.wall(axis, position, low, high, order).items():
                if labels[side] == piece.label:
                    yield wall.flipped() if side else wall


def divergence_misfit(domain, low, high, order):
    """The worst misfit over the box's pieces, for a polynomial of the highest degree, and their volumes."""
    dimension, worst, volumes = domain.dimension, 0.0, {}
    slope, degree = np.array([0.5, -0.3, 0.2])[:dimension] / (high - low), 2 * min(order) - 1
    for piece in domain.pieces(low, high, order):
        points, weights = piece.volume.points, piece.volume.weights
        inside = degree * slope * (weights @ (0.7 + (points - (low + high) / 2) @ slope) ** (degree - 1))
        for skin in surfaces_round(domain, piece, low, high, order):
            assert (skin.weights > 0).all()
            inside -= (
                skin.weights * (0.7 + (skin.points - (low + high) / 2) @ slope) ** degree
            ) @ skin.normals
        held = np.concatenate([points, piece.boundary.points])
        assert (weights > 0).all()
        assert (held >= piece.low - domain.tolerance).all() and (held <= piece.high + domain.tolerance).all()
        worst = max(worst, np.abs(inside * (high - low)).max() / np.prod(high - low))
        volumes[piece.label] = weights.sum()
    return worst, volumes
