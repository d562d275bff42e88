"""A generated step of projected gradient descent against the same step written plainly with vmap(grad)."""

import time
import types

import jax
import jax.numpy as jnp
import numpy as np

import ritzdsl
from ritzdsl.runtime.dense.projections import project_inner, project_outer

SPEC = """
domain x in [0, 1], y in [0, 1]
field u
equation -lap(u) + 10 * u = 20 * cos(pi * x)
on boundary: dn(u) = y
objective ritz
network pnn(subnets = {subnets}, width = 8, depth = 4)
sample uniform(interior = {points}, boundary = {points} / 4)
train pgd(steps = 1, rate = 0.005, eta = 10, zeta = 100)
"""


def value(model, point):
    def subnet(layers):
        hidden = point
        for weights, biases in layers[:-1]:
            hidden = jnp.tanh(weights @ hidden + biases)
        return (layers[-1][0] @ hidden + layers[-1][1])[0]

    return model.c[0] @ jax.vmap(subnet)(model.inner)


def energy(model, inside, around):
    u, slopes = jax.vmap(jax.value_and_grad(value, 1), (None, 0))(model, inside)
    density = (slopes**2).sum(1) / 2 + 5 * u**2 - 20 * jnp.cos(jnp.pi * inside[:, 0]) * u
    return density.mean() - 4 * jnp.mean(around[:, 1] * jax.vmap(value, (None, 0))(model, around))


@jax.jit
def plain_step(model, start, inside, around):
    model = jax.tree.map(lambda w, g: w - 0.005 * g, model, jax.grad(energy)(model, inside, around))
    return project_outer(project_inner(model, start, 10), 100)


def timed(step, model, count=20):
    """The model after the steps, and the least wall and processor time of one."""
    times = []
    for _ in range(count):
        wall, processor = time.perf_counter(), time.process_time()
        model = jax.block_until_ready(step(model))
        times.append((time.perf_counter() - wall, time.process_time() - processor))
    return model, np.min(times, axis=0)


def compare(subnets, points):
    module = types.ModuleType("solver")
    exec(ritzdsl.compile(text=SPEC.format(subnets=subnets, points=points)).code, vars(module))
    setting = module.discretise()
    start, terms = setting.model, jax.device_put(setting.terms)
    sample = jax.device_put((setting.sample.interior.points, setting.sample.faces["sides"].points))
    ours, fast = timed(lambda model: module.descend(model, start, terms, 0.005)[0], start)
    theirs, slow = timed(lambda model: plain_step(model, start, *sample), start)
    np.testing.assert_allclose(ours.c, theirs.c, rtol=1e-9)
    print(
        f"{subnets} sub-networks, {points} points:"
        f" generated {1e3 * fast[0]:.1f} ms, plain {1e3 * slow[0]:.1f} ms;"
        f" {slow[0] / fast[0]:.1f} times as fast, {slow[1] / fast[1]:.1f} times in processor time"
    )


if __name__ == "__main__":
    with jax.enable_x64(True):
        compare(subnets=16, points=4096)
        compare(subnets=32, points=16384)
