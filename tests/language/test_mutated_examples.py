import random

from mutation import SPECS, is_accepted, mutated


def test_every_example_is_read():
    assert SPECS and all(map(is_accepted, SPECS))


def test_a_mutated_example_is_read_or_clearly_refused():
    generator = random.Random(0)
    outcomes = [is_accepted(mutated(generator)) for _ in range(400)]
    assert True in outcomes and False in outcomes
