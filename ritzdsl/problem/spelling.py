"""What an undeclared name was probably meant to be."""

from collections.abc import Collection, Mapping

from ritzdsl.text import listed, nearest

OTHER_SPELLINGS = {
    "ln": "log",
    "laplace": "lap",
    "laplacian": "lap",
    "δ": "delta",
    "Δ": "lap",
    "nabla": "grad",
    "gradient": "grad",
    "divergence": "div",
    "rot": "curl",
    "hessian": "hess",
    "trace": "tr",
    "identity": "eye",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "real": "re",
    "imag": "im",
    "sgn": "sign",
    "int": "integral",
    "integrate": "integral",
    "average": "mean",
    "avg": "mean",
    "circle": "disk",
    "disc": "disk",
    "sphere": "ball",
    "rectangle": "box",
    "rect": "box",
    "dirac": "delta",
    "d": "diff",
}
OTHER_WAYS = {
    "e": "write `exp(x)` for e^x",
    "i": "the imaginary unit is `1j`",
    "j": "the imaginary unit is `1j`",
    "I": "the imaginary unit is `1j`, and the identity is `eye(2)`",
    "n": "the outward normal is `normal`",
    "t": "declare it with `time t in [0, 1]`",
    "pow": "write `a^b`",
    **dict.fromkeys(("heaviside", "step"), "write `(if x > 0 then 1 else 0)`"),
    **dict.fromkeys(
        ("inf", "infinity", "oo"),
        "all numbers are finite; cut the domain off where the solution has died away",
    ),
    **dict.fromkeys(("left", "right", "top", "bottom"), "name a part by a condition, such as `x = 0`"),
}


def undeclared(
    text: str, declared: Mapping[str, str], builtins: Collection[str], called: bool
) -> tuple[str, str]:
    """The cause and the remedy. `declared` gives each name's statement word."""
    message = f"`{text}` is not {'a function' if called else 'declared'}"
    remedy = (
        _as_derivative(text, declared)
        or _as_near_name(text, declared, builtins, called)
        or _as_product(text, declared)
    )
    return message, remedy or f"declare it, as in `let {text}{'(s)' if called else ''} = ...`"


def _as_derivative(text: str, declared: Mapping[str, str]) -> str | None:
    coordinates = [name for name, word in declared.items() if word in ("domain", "time", "parameter")]
    base, _, letters = text.rpartition("_")
    if base in declared and letters:
        if letters in coordinates or set(letters) <= set(coordinates):
            steps = letters if letters in coordinates else ", ".join(letters)
            return f"this short form is for fields and one-letter coordinates; write `diff({base}, {steps})`"
        if declared[base] == "field":
            if letters == "n":
                return f"the normal derivative is `dn({base})`"
            if letters.isdecimal():
                return f"a component is written `{base}[{letters}]`"
            if "t" in letters and "time" not in declared.values():
                return "for a derivative in time, add `time t in [0, 1]`"
            return (
                f"if it is a derivative, the coordinates are {listed(coordinates)}" if coordinates else None
            )
    for field in (name for name, word in declared.items() if word == "field"):
        letters = text.removeprefix(field)
        if letters != text and letters and set(letters) <= set(coordinates):
            return f"the derivative is written `{field}_{letters}`"
        if text in (f"d{field}", f"Δ{field}"):
            return f"write `diff({field}, x)` for a derivative, and `lap({field})` for the Laplacian"
    return None


def _as_near_name(
    text: str, declared: Mapping[str, str], builtins: Collection[str], called: bool
) -> str | None:
    same_letters = next((name for name in declared if name.casefold() == text.casefold()), None)
    if same_letters:
        return f"did you mean `{same_letters}`? Names are case-sensitive"
    if called and (other := OTHER_SPELLINGS.get(text) or OTHER_SPELLINGS.get(text.lower())):
        return f"write `{other}`"
    if other := OTHER_WAYS.get(text if len(text) == 1 else text.lower()):
        return other
    near = nearest(text, [*declared, *builtins])
    return f"did you mean `{near}`?" if near else None


def _as_product(text: str, declared: Mapping[str, str]) -> str | None:
    known = {*declared, "pi", "π"}
    cuts = (cut for cut in range(1, min(len(text), 64)) if text[:cut] in known and text[cut:] in known)
    return next((f"multiplication is always written: `{text[:cut]} * {text[cut:]}`" for cut in cuts), None)
