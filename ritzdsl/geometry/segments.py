"""Straight segments in the plane, as arrays (n, 2 ends, 2 coordinates)."""

import numpy as np

from ritzdsl.geometry.facets import batches, spread

STRAIGHT = 1e-14  # how far a vertex may be off a line, relative to the coordinates, and not be a corner


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def along(segments: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The point at the fraction `steps[i]` of each segment."""
    return segments[:, 0] + steps[:, None] * (segments[:, 1] - segments[:, 0])


def clipped(segments: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The parts inside a box."""
    start, run = segments[:, 0], segments[:, 1] - segments[:, 0]
    with np.errstate(all="ignore"):
        a, b = (low - start) / run, (high - start) / run
    enter, leave = np.maximum(np.minimum(a, b).max(axis=1), 0), np.minimum(np.maximum(a, b).min(axis=1), 1)
    keep = enter < leave
    segments, enter, leave = segments[keep], enter[keep], leave[keep]
    ends = np.stack([along(segments, enter), along(segments[:, ::-1], 1 - leave)], axis=1)
    return np.minimum(np.maximum(ends, low), high)


def segment_crossings(segments: np.ndarray, margin: float) -> tuple[np.ndarray, np.ndarray]:
    """Each segment, and fraction of it, where it crosses another; all are stretched by `margin`."""
    low, high = segments[:, :, 0].min(axis=1), segments[:, :, 0].max(axis=1)
    reach = max(margin, 0) * np.abs(segments[:, 1] - segments[:, 0]).sum(axis=1)
    order = np.argsort(low - reach)
    starts = np.arange(1, len(low) + 1)
    stops = np.searchsorted((low - reach)[order], (high + reach)[order], "right")
    owners, steps = [], []
    for batch in batches(stops - starts):
        i, j = spread(starts[batch], stops[batch])
        i, j = order[batch[i]], order[j]
        first, second = segments[i], segments[j]
        u, v, gap = first[:, 1] - first[:, 0], second[:, 1] - second[:, 0], second[:, 0] - first[:, 0]
        with np.errstate(all="ignore"):
            turn = cross(u, v)
            s, t = cross(gap, v) / turn, cross(gap, u) / turn
        hit = (np.abs(s - 0.5) <= 0.5 + margin) & (np.abs(t - 0.5) <= 0.5 + margin)
        hit &= np.abs(turn) > 1e-12 * np.abs(u * v[:, ::-1]).sum(axis=1)
        owners += [i[hit], j[hit]]
        steps += [s[hit], t[hit]]
    return np.concatenate(owners), np.concatenate(steps)


def joined(segments: np.ndarray) -> np.ndarray:
    """The same outline, with each straight run of segments as one."""
    ends = segments.reshape(-1, 2)  # ends k and k ^ 1 are those of one segment
    order = np.lexsort(ends.T)
    same = np.r_[False, (ends[order[1:]] == ends[order[:-1]]).all(axis=1), False]
    pairs = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])  # vertices where exactly two ends meet
    a, b = order[pairs], order[pairs + 1]
    u, v = ends[a ^ 1] - ends[a], ends[b ^ 1] - ends[b]
    off_line = np.abs(cross(u, v)) > STRAIGHT * np.abs(ends).max(initial=0) * np.linalg.norm(u - v, axis=1)
    straight = ~off_line & ((u * v).sum(axis=1) < 0)
    # Walking in at an end leads on to the end that meets the segment's other one; double the steps.
    onward = np.arange(len(ends))
    onward[a[straight] ^ 1], onward[b[straight] ^ 1] = b[straight], a[straight]
    for _ in range(len(ends).bit_length()):
        onward = onward[onward]
    first = np.setdiff1d(np.arange(len(ends)), np.r_[a[straight], b[straight]])
    last = onward[first] ^ 1
    return np.stack([ends[first], ends[last]], axis=1)[first < last]
