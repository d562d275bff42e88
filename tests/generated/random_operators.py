"""Random operators, each written twice: as a spec's text, and in SymPy to work out its source.

The text has the unit of length `L`, of time `D` and of the fields `A`. Each problem has one solution.
"""

from dataclasses import dataclass

import sympy as sp
from random_solutions import SPACE, TIME, magnitude, number, pick, smooth


@dataclass(frozen=True)
class Operator:
    fields: dict  # name: the solution, a scalar or a tuple
    equations: list  # (left side, source)
    flux: str | None = None  # across the boundary, with {} for the first field; None: no natural condition
    clamped: bool = False
    starts: int = 0  # initial conditions for each field
    lets: tuple = ()
    constraint: str | None = None


def text(value):
    return f"({', '.join(map(text, value))})" if isinstance(value, tuple) else str(value).replace("**", "^")


def gradient(u, space):
    return sp.Matrix([u.diff(axis) for axis in space])


def divergence(flux, space):
    return sum(part.diff(axis) for part, axis in zip(flux, space, strict=True))


def laplacian(u, space):
    return sp.Add(*(u.diff(axis, 2) for axis in space))


def laplace(rng, u, space):
    return Operator({"u": u}, [("-L^2 * lap(u)", -laplacian(u, space))], "L * dn({})")


def diffusion(rng, u, space):
    k = 1 + number(rng, 0.1, 0.8) * sp.sin(sum(number(rng, 1, 4) * axis for axis in space))
    c = pick(rng, 0, magnitude(rng, 0.1, 1e3))
    source = -divergence(k * gradient(u, space), space) + c * u
    equation = (f"-L^2 * div(k * grad(u)) + {c} * u", source)
    return Operator({"u": u}, [equation], "L * k * dn({})", lets=(f"k = {text(k)}",))


def anisotropic(rng, u, space):
    grain = sp.Matrix([number(rng, -1, 1) for _ in space])
    k = sp.eye(len(space)) + magnitude(rng, 1, 100) * grain * grain.T
    equation = ("-L^2 * div(dot(k, grad(u)))", -divergence(k * gradient(u, space), space))
    rows = tuple(map(tuple, k.tolist()))
    return Operator({"u": u}, [equation], "L * dot(normal, dot(k, grad({})))", lets=(f"k = {text(rows)}",))


def _carried(rng, u, space):
    wind = [-number(rng, 0.5, 2), *(number(rng, -1, 1) for _ in space[1:])]
    written = " + ".join(f"{speed} * L * u_{name}" for speed, name in zip(wind, "xyz", strict=False))
    return written, sp.Matrix(wind).dot(gradient(u, space))


def convection(rng, u, space):
    eps, (written, carried) = magnitude(rng, 1e-4, 1), _carried(rng, u, space)
    return Operator({"u": u}, [(f"-{eps} * L^2 * lap(u) + {written}", carried - eps * laplacian(u, space))])


def outflow(rng, u, space, width):
    """It makes a layer exp(-X / width) with no source to give it away."""
    equation = (f"-{width} * L^2 * lap(u) - L * u_x", -width * laplacian(u, space) - u.diff(space[0]))
    return Operator({"u": u}, [equation])


def helmholtz(rng, u, space):
    c = magnitude(rng, 5, 2000 / len(space) ** 3)
    return Operator({"u": u}, [(f"-L^2 * lap(u) - {c} * u", -laplacian(u, space) - c * u)], "L * dn({})")


def cubic(rng, u, space):
    c = magnitude(rng, 0.5, 100)
    equation = (f"-L^2 * lap(u) + {c} * u^3 / A^2", -laplacian(u, space) + c * u**3)
    return Operator({"u": u}, [equation], "L * dn({})")


def quasilinear(rng, u, space):
    c = number(rng, 0.2, 2)
    source = -divergence((1 + c * u**2) * gradient(u, space), space)
    return Operator({"u": u}, [(f"-L^2 * div((1 + {c} * (u / A)^2) * grad(u))", source)])


def plate(rng, u, space):
    return Operator({"u": u}, [("L^4 * lap(lap(u))", laplacian(laplacian(u, space), space))], clamped=True)


def coupled(rng, u, space):
    v, size, c = smooth(rng, space), magnitude(rng, 1e-5, 1e5), number(rng, 1, 20)
    equations = [
        (f"-L^2 * lap(u) + {c} * v / ({size})", -laplacian(u, space) + c * v),
        (f"-L^2 * lap(v) - {c * size} * u", size * (-laplacian(v, space) - c * u)),
    ]
    return Operator({"u": u, "v": size * v}, equations)


def elasticity(rng, u, space):
    u, lame = (u, *(smooth(rng, space) for _ in space[1:])), magnitude(rng, 0.5, 20)
    strain = sp.Matrix(u).jacobian(space)
    stress = lame * strain.trace() * sp.eye(len(space)) + strain + strain.T
    load = tuple(-divergence(stress.row(row), space) for row in range(len(space)))
    law = f"stress(s) = {lame} * div(s) * eye({len(space)}) + 2 * sym(grad(s))"
    return Operator({"u": u}, [("-L^2 * div(stress(u))", load)], "L * dot(stress({}), normal)", lets=(law,))


def flow(rng, u, space):
    stream, p, inertia = u / 4, smooth(rng, space), pick(rng, 0, number(rng, 1, 5))
    velocity = sp.Matrix([stream.diff(space[1]), -stream.diff(space[0])])
    force = inertia * velocity.jacobian(space) * velocity + gradient(p, space)
    force -= velocity.applyfunc(lambda part: laplacian(part, space))
    momentum = f"{inertia} * L / A * dot(grad(u), u) + L * grad(p) - L^2 * lap(u)"
    equations = [(momentum, tuple(force)), ("L * div(u)", sp.S.Zero)]
    return Operator({"u": tuple(velocity), "p": p}, equations, constraint="p")


def heat(rng, u, space):
    k = magnitude(rng, 0.01, 3)
    equation = (f"D * u_t - {k} * L^2 * lap(u)", u.diff(TIME) - k * laplacian(u, space))
    return Operator({"u": u}, [equation], "L * dn({})", starts=1)


def transport(rng, u, space):
    k, (written, carried) = magnitude(rng, 1e-3, 0.3), _carried(rng, u, space)
    source = u.diff(TIME) + carried - k * laplacian(u, space)
    return Operator({"u": u}, [(f"D * u_t + {written} - {k} * L^2 * lap(u)", source)], starts=1)


def steepening(rng, u, space):
    k = magnitude(rng, 0.05, 0.5)
    source = u.diff(TIME) + u * u.diff(SPACE[0]) - k * laplacian(u, space)
    return Operator({"u": u}, [(f"D * u_t + L / A * u * u_x - {k} * L^2 * lap(u)", source)], starts=1)


def wave(rng, u, space):
    c = number(rng, 0.3, 3)
    equation = (f"D^2 * u_tt - {c} * L^2 * lap(u)", u.diff(TIME, 2) - c * laplacian(u, space))
    return Operator({"u": u}, [equation], "L * dn({})", starts=2)


def reacting(rng, u, space):
    v, k = smooth(rng, [*space, TIME]), magnitude(rng, 0.01, 1)
    equations = [
        (f"D * u_t - {k} * L^2 * lap(u) + u * (v / A)^2", u.diff(TIME) - k * laplacian(u, space) + u * v**2),
        ("D * v_t - L^2 * lap(v) + v - u", v.diff(TIME) - laplacian(v, space) + v - u),
    ]
    return Operator({"u": u, "v": v}, equations, starts=1)


def relaxation(rng, u, space):
    rate = magnitude(rng, 1, 1e6)
    equation = (f"D * u_t + {rate} * (u + u^3 / A^2)", u.diff(TIME) + rate * (u + u**3))
    return Operator({"u": u}, [equation], starts=1)


def oscillator(rng, u, space):
    c = magnitude(rng, 10, 1e4)
    source = u.diff(TIME, 2) + u.diff(TIME) + c * u + u**3
    return Operator({"u": u}, [(f"D^2 * u_tt + D * u_t + {c} * u + u^3 / A^2", source)], starts=2)


def unstable(rng, u, space):
    """It amplifies round-off by up to e^40."""
    rate, spreading = number(rng, 12, 40), " - L^2 * lap(u) / 10" * bool(space)
    equation = (f"D * u_t{spreading} - {rate} * u", u.diff(TIME) - laplacian(u, space) / 10 - rate * u)
    return Operator({"u": u}, [equation], starts=1)


def resonant(rng, u, space):
    """Close to an eigenvalue of the unit interval."""
    c = (pick(rng, 1, 2, 5) * sp.pi) ** 2 * (1 + magnitude(rng, 1e-12, 1e-4))
    return Operator({"u": u}, [(f"-L^2 * lap(u) - {text(c)} * u", -laplacian(u, space) - c * u)])
