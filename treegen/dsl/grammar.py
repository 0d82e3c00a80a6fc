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
from treegen.ir.expressions import Apply
from treegen.lower.notation import RESERVED_WORDS, SIGNS

END = "$END"
UNKNOWN = "UNKNOWN"

_Steps = tuple[syntax.Test | Join, ...]
_OPERATION_OF = {sign: Apply(operation) for operation, sign in SIGNS.items()}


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

    def markers(self, labels: tuple[int, ...]) -> syntax.Declaration:
        return syntax.Declaration(labels)

    def cost(self, *tokens: Token) -> syntax.Cost:
        return syntax.Cost(*map(_at, tokens))

    def requirement(self, when: _Steps | None, claim: Any) -> syntax.Require:
        claim = claim if isinstance(claim, syntax.Trend) else syntax.Branch(claim)
        return syntax.Require(None if when is None else syntax.Branch(when), claim)

    def trend(self, subject: syntax.Subject, direction: str, feature: Token) -> syntax.Trend:
        return syntax.Trend(subject, direction == "increases", _at(feature))

    def definition(self, _: Token, terms: syntax.Terms) -> syntax.Definition:
        return syntax.Definition(terms)

    def look_up(self, _: Token, keys: tuple[int | syntax.Branch, ...], *rest: Any) -> syntax.LookUp:
        return syntax.LookUp(keys, rest[:-1], _at(rest[-1]))

    def keys(self, *keys: int | syntax.Branch) -> tuple[int | syntax.Branch, ...]:
        return keys

    def key(self, key: Token | _Steps) -> Any:
        return _at(key) if isinstance(key, Token) else syntax.Branch(key)

    def entry(self, *tokens: Token) -> syntax.Entry:
        return syntax.Entry(tuple(map(_at, tokens[:-1])), _at(tokens[-1]))

    def score(self, _name: Token, _way: Token, each: Token | None, base: Any) -> syntax.Score:
        return syntax.Score(_at(each), _at(base) if isinstance(base, Token) else base)

    def expression(self, first: syntax.Terms, *rest: Any) -> syntax.Terms:
        pairs = zip(rest[::2], rest[1::2], strict=True)
        return (*first, *(term for sign, terms in pairs for term in (*terms, _OPERATION_OF[sign])))

    product = expression

    def negation(self, terms: syntax.Terms) -> syntax.Terms:
        return (*terms, Apply("negate"))

    def constant(self, number: Token) -> syntax.Terms:
        return (syntax.Constant(_at(number)),)

    def reference(self, name: Token, key: Token | None = None) -> syntax.Terms:
        return (syntax.Reference(_at(name), _at(key)),)

    def call(self, name: Token, *arguments: Any) -> syntax.Terms:
        *operands, points = arguments
        return (*chain.from_iterable(operands), syntax.Call(_at(name), len(operands), points))

    def tree(self, output: Token | None = None, key: Token | None = None) -> syntax.TreeStart:
        return syntax.TreeStart(_at(output), _at(key))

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

    def subject(self, name: Token) -> syntax.Subject:
        return syntax.Subject(_at(name))

    def probability(self, label: Token) -> syntax.Subject:
        return syntax.Subject(_at(label) - 2, _at(label))

    def test(
        self, subject: syntax.Subject, operator: str, labels: Token | tuple[int, ...] = ()
    ) -> _Steps:
        positions = (_at(labels),) if isinstance(labels, Token) else labels
        return (syntax.Test(subject, operator, positions),)

    def relation(self, *words: Token) -> str:
        return " ".join(words)

    membership = presence = direction = adding = multiplying = relation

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
_SIGNS = sorted((text for text in _TERMINAL_OF if not text.isidentifier()), key=len, reverse=True)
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
    ended = (*kinds, END)
    for position in range(len(ended)):
        try:
            tree: syntax.Syntax = _feed(parser, ended, position)
        except UnexpectedToken:
            return syntax.Broken(position)
    return tree


def expected_at(tokens: Sequence[str], at: int) -> frozenset[str]:
    """The kinds of token that may stand at a position, if those before it start a statement."""
    parser: Any = _PARSER.parse_interactive("")
    kinds = (*map(kind_of, tokens[: at + 1]), END)
    for position in range(at):
        _feed(parser, kinds, position)
    accepted = {_KIND_OF_TERMINAL.get(each, each) for each in parser.accepts()}
    return frozenset(accepted - {"table", "probability"})  # which are names, too


def is_name(token: str) -> bool:
    """Whether it could be one. Most keywords can."""
    kind = kind_of(token)
    return kind in ("NAME", "QUOTED_NAME") or (kind.islower() and kind not in RESERVED_WORDS)


def ends_operand(token: str) -> bool:
    return is_name(token) or kind_of(token) in ("NUMBER", ")", "]")


def with_signs_apart(tokens: list[str]) -> list[str]:
    """In arithmetic, the sign of a number that follows an operand is an operator: `a-1`."""
    start = tokens.index("=") + 1 if "=" in tokens else len(tokens)
    apart = tokens[:start]
    for token in tokens[start:]:
        is_joined = token[0] in "+-" and len(token) > 1 and ends_operand(apart[-1])
        apart += (token[0], token[1:]) if is_joined else (token,)
    return apart


def _feed(parser: Any, kinds: Sequence[str], position: int) -> Any:
    """A keyword that is not reserved is a name wherever a name can stand."""
    kind = kinds[position]
    terminal = _TERMINAL_OF.get(kind, kind)
    if kind.islower() and kind not in RESERVED_WORDS and "NAME" in parser.choices():
        terminal = terminal if _is_keyword_by_its_follower(kinds, position) else "NAME"
    return parser.feed_token(Token(terminal, kind, position))


def _is_keyword_by_its_follower(kinds: Sequence[str], position: int) -> bool:
    """Two keywords stand where a name could, but no name could be followed as they are."""
    kind, follower = kinds[position : position + 2]
    if (kinds[0], position, kind) == ("let", 3, "table"):
        return follower not in (END, *SIGNS.values())
    return (kinds[0], kind, follower) == ("require", "probability", "(")
