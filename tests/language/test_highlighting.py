import json
import re

import pytest
from mutation import EXAMPLES
from pygments.token import Token

from ritzdsl.problem.builtins import FUNCTIONS, VALUES
from ritzdsl.syntax import words
from ritzdsl.syntax.highlight import RitzLexer
from ritzdsl.syntax.parser import grammar, grammar_folder

RESERVED = {t.pattern.value for t in grammar().terminals if t.pattern.value.isalpha()}
TEXTMATE = json.loads((grammar_folder() / "ritz.tmLanguage.json").read_text(encoding="utf-8"))
SCOPES = {pattern["name"].removesuffix(".ritz"): pattern["match"] for pattern in TEXTMATE["patterns"]}


def kinds(text):
    return [(kind, piece) for kind, piece in RitzLexer().get_tokens(text) if piece.strip()]


def textmate_words(scope):
    return set(re.search(r"\\b\((.*?)\)\\b", SCOPES[scope])[1].split("|"))


def test_the_word_lists_are_those_of_the_grammar_and_the_checker():
    assert {*words.STATEMENT_FORMS, *words.OPERATOR_WORDS} == RESERVED
    assert set(words.BUILTIN_FUNCTIONS) == set(FUNCTIONS)
    assert set(words.BUILTIN_VALUES) == set(VALUES)


def test_textmate_knows_the_same_words():
    assert textmate_words("keyword.control") | textmate_words("keyword.operator.word") == RESERVED
    assert textmate_words("support.function") == set(FUNCTIONS)
    assert textmate_words("constant.language") == set(VALUES)


@pytest.mark.parametrize("number", ["2", "2.", ".5", "1e-3", "1E−3", "1j"])
def test_both_take_a_number_whole(number):
    assert kinds(number) == [(Token.Number, number)]
    assert re.fullmatch(SCOPES["constant.numeric"], number)


def test_pygments_marks_reserved_words_in_any_case_but_not_inside_names():
    for word in RESERVED:
        assert kinds(word.upper())[0][0] in (Token.Keyword, Token.Operator.Word)
        assert kinds(word + "é") == [(Token.Name, word + "é")]


def test_pygments_tells_a_call_from_a_name_and_a_comment_from_a_string():
    found = dict(map(reversed, kinds('let gamma = sin(x²) * delta # on\ndata "a#b"')))
    assert (found["sin"], found["delta"], found["²"]) == (Token.Name.Builtin, Token.Name, Token.Number)
    assert (found["# on"], found['"a#b"']) == (Token.Comment.Single, Token.String)


def test_pygments_loses_nothing_of_an_example():
    for path in EXAMPLES.glob("*.ritz"):
        text = path.read_text(encoding="utf-8")
        assert "".join(piece for _, piece in RitzLexer().get_tokens(text)).strip() == text.strip()
