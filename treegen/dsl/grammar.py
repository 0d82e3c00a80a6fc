"""Runs grammar/tree.lark: text -> tokens, and the kinds of a statement's tokens -> its tree."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib import resources
from itertools import chain
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedToken, v_args

from treegen.dsl import syntax
from treegen.ir.conditions import Connective, Join
from treegen.lower.notation import RESERVED_WORDS

END = "$END"
UNKNOWN = "UNKNOWN"

_Steps = tuple[syntax.Test | Join, ...]


def _at(token: Token | None) -> Any:
    return None if token is None else token.start_pos


def _joined(connective: Connective, terms: tuple[_Steps, ...]) -> _Steps:
    return (*chain.from_iterable(terms), Join(connective, len(terms)))


@v_args(inline=True)
class _Nodes(Transformer[Token, syntax.Syntax]):
    """One method a rule. The parser calls them as it goes, so nothing recurses."""

    def setting(self, value: Token | syntax.Amounts) -> syntax.Setting:
        return syntax.Setting(None if isinstance(value, Token) else value)

    format = setting

    def declaration(self, _: Token, labels: tuple[int, ...] | None = None) -> syntax.Declaration:
        return syntax.Declaration(labels)

    def tree(self, output: Token | None = None) -> syntax.TreeStart:
        return syntax.TreeStart(_at(output))

    def first_test(self, condition: _Steps = ()) -> syntax.Branch:
        return syntax.Branch(condition)

    next_test = otherwise = first_test

    def plain_leaf(self, value: Token, amounts: syntax.Amounts | None) -> syntax.Leaf:
        return syntax.Leaf(_at(value), amounts, None)

    def weighed_leaf(self, value: Token, weight: Token) -> syntax.Leaf:
        return syntax.Leaf(_at(value), None, _at(weight))

    def scores_leaf(self, amounts: syntax.Amounts, weight: Token | None) -> syntax.Leaf:
        return syntax.Leaf(None, amounts, _at(weight))

    def condition(self, *terms: _Steps) -> _Steps:
        return _joined("or", terms)

    def conjunction(self, *terms: _Steps) -> _Steps:
        return _joined("and", terms)

    def test(self, name: Token, operator: str, labels: Token | tuple[int, ...] = ()) -> _Steps:
        positions = (_at(labels),) if isinstance(labels, Token) else labels
        return (syntax.Test(_at(name), operator, positions),)

    def relation(self, *words: Token) -> str:
        return " ".join(words)

    membership = presence = relation

    def labels(self, *labels: Token) -> tuple[int, ...]:
        return tuple(map(_at, labels))

    def amounts(self, *tokens: Token) -> syntax.Amounts:
        return tuple(zip(map(_at, tokens[::2]), map(_at, tokens[1::2]), strict=True))


_PARSER = Lark(
    resources.files("treegen_grammar").joinpath("tree.lark").read_text("utf-8"),
    parser="lalr",
    lexer="basic",
    start="statement",
    transformer=_Nodes(),
)

# A keyword or a sign is a kind of its own, known by its text. Other kinds have a pattern.
_TERMINAL_OF = {
    terminal.pattern.value: terminal.name
    for terminal in _PARSER.terminals
    if terminal.pattern.type == "str"
}
_KIND_OF_TERMINAL = {terminal: kind for kind, terminal in _TERMINAL_OF.items()}
_PATTERNS = {
    kind: _PARSER.get_terminal(kind).pattern.value
    for kind in ("NAME", "NUMBER", "STRING", "QUOTED_NAME", "COMMENT", "BOOLEAN")
}
_SIGNS = sorted((text for text in _TERMINAL_OF if not text.isalpha()), key=len, reverse=True)
_STRAY = r"[\"`].*|[^ \t\n]"  # an unclosed quote takes the rest of its line
_TOKEN = re.compile("|".join([*_PATTERNS.values(), *map(re.escape, _SIGNS), _STRAY]))
_KIND = re.compile("|".join(f"(?P<{kind}>{text})" for kind, text in reversed(_PATTERNS.items())))


def split_line(line: str) -> tuple[list[str], str]:
    """A line's tokens, and its comment if it has one."""
    tokens = _TOKEN.findall(line.lstrip(" \t"))
    return tokens, tokens.pop().rstrip() if tokens and tokens[-1][0] == "#" else ""


def token_spans(text: str) -> Iterator[tuple[int, int]]:
    return (match.span() for match in _TOKEN.finditer(text) if text[match.start()] != "#")


@lru_cache(maxsize=4096)
def kind_of(token: str) -> str:
    if token in _TERMINAL_OF:
        return token
    match = _KIND.fullmatch(token)
    kind = (match and match.lastgroup) or UNKNOWN
    return UNKNOWN if kind == "NAME" and not token.isidentifier() else kind


@lru_cache(maxsize=1024)
def parse_shape(kinds: tuple[str, ...]) -> syntax.Syntax:
    """A large model has few shapes, so remembering them leaves the parser almost nothing to do."""
    if not kinds:
        return syntax.CommentLine()
    parser = _PARSER.parse_interactive("")
    for position, kind in enumerate(chain(kinds, [END])):
        try:
            tree: syntax.Syntax = _feed(parser, kind, position)
        except UnexpectedToken:
            return syntax.Broken(position)
    return tree


def expected_after(tokens: Sequence[str]) -> frozenset[str]:
    """The kinds of token that may follow these, which must be the start of a statement."""
    parser: Any = _PARSER.parse_interactive("")
    for position, token in enumerate(tokens):
        _feed(parser, kind_of(token), position)
    return frozenset(_KIND_OF_TERMINAL.get(each, each) for each in parser.accepts())


def _feed(parser: Any, kind: str, position: int) -> Any:
    """A keyword that is not reserved is a name wherever a name can stand."""
    is_name = kind.islower() and kind not in RESERVED_WORDS and "NAME" in parser.choices()
    terminal = "NAME" if is_name else _TERMINAL_OF.get(kind, kind)
    return parser.feed_token(Token(terminal, kind, position))
