"""Mutates the examples at random. Run it for a long search: `python mutation.py SEED SECONDS`."""

import random
import re
import sys
import time
import traceback
from pathlib import Path

from ritzdsl.compiler import analyse, generate
from ritzdsl.errors import RitzError
from ritzdsl.problem.builtins import BUILTINS
from ritzdsl.syntax.words import OPERATOR_WORDS, STATEMENT_FORMS

EXAMPLES = Path(__file__).parents[2] / "examples"
SPECS = [re.sub("#.*", "", path.read_text(encoding="utf-8")) for path in sorted(EXAMPLES.glob("*.ritz"))]
SIGNS = [*"+-*/^&=<>,:()[]\"'#.²−≤\0\n", "..", "**", *OPERATOR_WORDS, *STATEMENT_FORMS]
VALUES = [
    *(
        "0",
        "1",
        "-1",
        "2",
        "0.5",
        "1e308",
        "1e-300",
        "1e9",
        "1j",
        "x",
        "t",
        "u",
        "(1, 2)",
        "[0, 1]",
        '"a"',
        '""',
    ),
    *(
        "((1, 2), (3, 4))",
        "(x < 0.5)",
        "(x = 0)",
        "disk((0, 0), 1)",
        "eye(2)",
        "normal",
        "rest",
        "boundary",
        "sin",
    ),
]
FORMS = [
    *(
        "{}[1]",
        "{}(0)",
        "{}(0, 0)",
        "{}(x = 0)",
        "{}(t = 0)",
        "({}, {})",
        "({})^2",
        "2^({})",
        "1 / ({})",
        "(not {})",
    ),
    *(
        "(if x < 0.3 then {} else 1)",
        "(if {} > 0 then 1 else 2)",
        "sum({} for i in 1..2)",
        "diff({}, x)",
        "({} * 1j)",
    ),
    *("integral({} on rest)", "integral({} in [0, 0.5])", "max({}, x)", "dot({}, {})"),
]


def mutated(generator):
    pieces = re.findall(r'\s+|"[^"]*"|[\w.]+|.', generator.choice(SPECS))
    for _ in range(generator.choice((1, 1, 2, 3))):
        words = [n for n, piece in enumerate(pieces) if piece[:1].isalnum() and piece not in SIGNS]
        word, anywhere = generator.choice(words), generator.randrange(len(pieces))
        match generator.randrange(10):
            case 0:
                pieces[anywhere] = generator.choice(["", *SIGNS])
            case 1:
                pieces.append("\n" + generator.choice(generator.choice(SPECS).split("\n")))
            case 2 | 3:
                pieces[word] = generator.choice(VALUES)
            case 4:
                pieces[word] = pieces[generator.choice(words)]
            case 5 | 6:
                pieces[word] = f"{generator.choice(BUILTINS)}({pieces[word]})"
            case 7:
                known = [n for n in words if pieces[n] in BUILTINS] or words
                pieces[generator.choice(known)] = generator.choice(BUILTINS)
            case _:
                pieces[word] = generator.choice(FORMS).replace("{}", pieces[word])
    return "".join(pieces)


def is_accepted(text):
    """Fails unless the text is compiled, or is refused with a place and a remedy."""
    try:
        generate(analyse(text, "mutant.ritz", EXAMPLES))
    except RitzError as error:
        for diagnostic in error.diagnostics:
            assert diagnostic.remedy, diagnostic
            assert 1 <= diagnostic.span.line <= error.text.count("\n") + 1, diagnostic
        return False
    return True


if __name__ == "__main__":
    generator, tried, accepted, slowest = random.Random(int(sys.argv[1])), 0, 0, 0.0
    while (start := time.process_time()) < float(sys.argv[2]):
        text = mutated(generator)
        try:
            accepted += is_accepted(text)
        except Exception:
            print("FAILED", repr(text), traceback.format_exc(limit=-4), sep="\n", flush=True)
        tried, taken = tried + 1, time.process_time() - start
        slowest = max(slowest, taken)
        if taken > 5:
            print("SLOW", repr(text), sep="\n", flush=True)
    print(f"{tried} tried, {accepted} accepted, the slowest in {slowest:.1f} s")
