import re
from pathlib import Path

import pytest

from ritzdsl.compiler import analyse
from ritzdsl.problem.builtins import BUILTINS
from ritzdsl.problem.method import ACTIVATIONS, METHODS
from ritzdsl.syntax import parse
from ritzdsl.syntax.words import STATEMENT_FORMS

PAGE = (Path(__file__).parents[2] / "docs" / "language.md").read_text(encoding="utf-8")
SPECS = re.findall(r"```ritz\n(.*?)```", PAGE, re.DOTALL)
INLINE = re.findall(r"`([^`\n]+)`", re.sub(r"```.*?```", "", PAGE, flags=re.DOTALL))


@pytest.mark.parametrize("spec", SPECS, ids=[spec.split("\n")[0] for spec in SPECS])
def test_a_whole_spec_is_well_posed(spec, tmp_path):
    (tmp_path / "k.csv").write_text("T,k\n0,1\n100,2\n")
    (tmp_path / "readings.csv").write_text("x,T\n0.25,26\n0.5,28\n")
    assert analyse(spec, folder=tmp_path).warnings == ()


def test_the_statements_in_the_tables_parse():
    shown = [text for text in INLINE if text.partition(" ")[0] in STATEMENT_FORMS and " " in text]
    parsed = {parse(text.replace("...", "1"))[0].word for text in shown}
    assert parsed == set(STATEMENT_FORMS)


def test_every_built_in_and_every_method_argument_is_named():
    choices = {name: arguments for choices in METHODS.values() for name, arguments in choices.items()}
    wanted = {
        *BUILTINS,
        *ACTIVATIONS,
        *choices,
        *(key for arguments in choices.values() for key in arguments),
    }
    assert wanted <= set(re.findall(r"\w+", " ".join(INLINE)))
