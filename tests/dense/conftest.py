import types

import jax
import pytest

import ritzdsl


@pytest.fixture(autouse=True)
def float64():
    """Unoptimised too: these problems are so small that compiling is most of their time."""
    jax.config.update("jax_disable_most_optimizations", True)
    with jax.enable_x64(True):
        yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture
def generated():
    """Compiles a spec and imports the module."""

    def load(text):
        module = types.ModuleType("solver")
        exec(ritzdsl.compile(text=text).code, vars(module))
        return module

    return load
