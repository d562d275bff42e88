import types

import jax
import pytest

import ritzdsl


@pytest.fixture(autouse=True)
def float64():
    with jax.enable_x64(True):
        yield


@pytest.fixture
def generated():
    """Compiles a spec and imports the module."""

    def load(text):
        module = types.ModuleType("solver")
        exec(ritzdsl.compile(text=text).code, vars(module))
        return module

    return load
