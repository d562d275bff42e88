import math
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ritzdsl.results.digits import supported, with_error


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (18.253756, 2e-5, "18.2538"),
        (0.5, 3e-7, "0.500000"),
        (92_658_200.0, 4e3, "9.266e7"),
        (-1.23456e-9, 1e-12, "-1.235e-9"),
        (3e-12, 1e-9, "0"),
        (0.0, 0.0, "0"),
        (1 / 3, 0.0, "0.333333333333"),
        (1 / 3, None, "0.333333"),
        (math.nan, 1.0, "nan"),
    ],
)
def test_only_supported_digits_are_written(value, error, text):
    assert supported(value, error) == text


@given(st.floats(-1e200, 1e200), st.floats(1e-200, 1e200))
def test_the_last_digit_is_never_finer_than_the_error(value, error):
    number = Decimal(supported(value, error))
    if number:
        unit = 10.0 ** number.as_tuple().exponent
        assert error <= 1.001 * unit <= 11 * max(error, 1e-12 * abs(value))
        assert abs(float(number) - value) <= 0.6 * unit


def test_noise_is_quoted_as_a_standard_error():
    assert with_error(0.6012345, 1e-8, 0.0034) == ("0.6012", "± 0.0034 standard error")
