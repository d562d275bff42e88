"""Writing a number with only the digits that its error supports."""

import math
from decimal import Decimal

ROUND_OFF = 1e-12  # no estimate below this share of a value is believed
UNCHECKED_DIGITS = 6


def supported(value: float, error: float | None) -> str:
    """`value` rounded so that `error` is at most one unit in its last digit."""
    if error is None or not (math.isfinite(value) and math.isfinite(error)):
        return f"{value:.{UNCHECKED_DIGITS}g}"
    error = max(error, abs(value) * ROUND_OFF)
    if error == 0:
        return "0"
    return rounded(value, math.ceil(math.log10(error) - 1e-12))


def rounded(value: float, place: int) -> str:
    """`value` to the nearest multiple of 10^place, with no zeros that only fill."""
    number = Decimal(value).quantize(Decimal(1).scaleb(place))
    if not number:
        return "0"
    return f"{number:f}" if place <= 0 and -4 <= number.adjusted() < 7 else f"{number:e}".replace("e+", "e")


def with_error(value: float, error: float | None, standard_error: float | None = None) -> tuple[str, str]:
    """The value, and the words that follow it. Noise is quoted as usual, to two digits of its size."""
    error = None if error is None else max(error, abs(value) * ROUND_OFF)
    if standard_error is not None and standard_error > (error or 0):
        return supported(
            value, max(standard_error / 100, error or 0)
        ), f"± {standard_error:.2g} standard error"
    return supported(value, error), "no error estimate" if error is None else f"± {error:.2g}"
