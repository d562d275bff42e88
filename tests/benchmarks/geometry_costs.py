"""The points and processor time of quadrature on whole and cut boxes."""

import time

from ritzdsl.geometry import Ball, Box, Cylinder, Domain


def plate(holes):
    shape = Box((0, 0), (1, 1))
    for k in range(holes):
        shape -= Ball((0.1 + 0.114 * (k % 8), 0.1 + 0.2 * (k // 8)), 0.03)
    return Domain(shape)


def cost(domain, low, high, order, repeats):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        (piece,) = domain.pieces(low, high, (order,) * len(low))
        times.append(time.process_time() - start)
    return len(piece.volume) / order ** len(low), min(times)


def main():
    cavity = Domain(Box((-1, -1, -1), (1, 1, 1)) - Ball((0, 0, 0), 0.5))
    rod = Domain(Cylinder((0, 0, -1), (0, 0, 1), 1))
    cases = {
        "whole square": (plate(40), (0.15, 0.15), (0.17, 0.17), 16, 200),
        "square less a quarter disk, plate of 4 holes": (plate(4), (0, 0), (0.1, 0.1), 16, 30),
        "the same, plate of 40 holes": (plate(40), (0, 0), (0.1, 0.1), 16, 30),
        "all of the plate of 4 holes": (plate(4), (0, 0), (1, 1), 16, 5),
        "all of the plate of 40 holes": (plate(40), (0, 0), (1, 1), 16, 5),
        "quarter cylinder": (rod, (0, 0, 0), (1, 1, 1), 12, 5),
        "cube less an eighth of a ball": (cavity, (0, 0, 0), (1, 1, 1), 12, 5),
    }
    for name, case in cases.items():
        points, seconds = cost(*case)
        print(f"{name:46} order {case[3]}  {points:5.1f} x the tensor rule's points  {1e3 * seconds:7.2f} ms")


if __name__ == "__main__":
    main()
