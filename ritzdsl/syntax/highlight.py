"""A Pygments lexer for `.ritz` files."""

from pygments.lexer import RegexLexer, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

from ritzdsl.syntax.words import BUILTIN_FUNCTIONS, BUILTIN_VALUES, OPERATOR_WORDS, STATEMENT_FORMS

_RAISED = "⁺⁻⁰¹²³⁴-⁹"
_LETTER = rf"(?:[^\W{_RAISED}]|[\u0300-\u036f])"


def _whole(names: tuple[str, ...], followed_by: str = "") -> words:
    return words(names, prefix="(?i:", suffix=f")(?!{_LETTER}){followed_by}")


class RitzLexer(RegexLexer):
    name = "Ritz"
    aliases = ["ritz"]
    filenames = ["*.ritz"]

    tokens = {
        "root": [
            (r"\s+", Whitespace),
            (r"#.*", Comment.Single),
            (r"""["“„][^"“”\n]*["“”]|['‘][^'’\n]*['’]""", String),
            (rf"(?:[0-9]+(?:\.(?!\.)[0-9]*)?|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?[jJ]?|[{_RAISED}]+", Number),
            (_whole(tuple(STATEMENT_FORMS)), Keyword),
            (_whole(OPERATOR_WORDS), Operator.Word),
            (_whole(BUILTIN_FUNCTIONS, r"(?=\s*\()"), Name.Builtin),
            (_whole(BUILTIN_VALUES), Name.Constant),
            (f"{_LETTER}+", Name),
            (r"[()\[\],:]", Punctuation),
            (r"\.\.|.", Operator),
        ]
    }
