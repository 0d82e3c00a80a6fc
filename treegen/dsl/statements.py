"""Source -> statements, one at a time, each with its text, its tokens and its syntax tree."""

import re
from array import array
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain
from typing import NamedTuple

from treegen.dsl.grammar import (
    is_name,
    kind_of,
    parse_shape,
    split_line,
    token_spans,
    with_signs_apart,
)
from treegen.dsl.problems import Errors, Place
from treegen.dsl.source import Source
from treegen.dsl.syntax import Broken, Syntax
from treegen.limits import MAX_CONDITION_DEPTH, MAX_STATEMENT_CHARACTERS

BLOCK_WORDS = ("if", "elif", "else", "return")
HEADER_WORDS = ("format", "precision", "feature", "target")
ENSEMBLE_WORDS = ("combine", "base", "scale", "link", "cutoff")
TRAINING_WORDS = ("read_as_missing", "row_weight", "class_weight", "cost")
FORMULA_WORDS = ("score", "value", "output", "rank")
FORMAT_2_WORDS = (*TRAINING_WORDS, "let", "require", *FORMULA_WORDS)
ARITHMETIC_WORDS = ("let", "value", "output", "rank")
BRACKET_STEPS = {"(": 1, "{": 1, ")": -1, "}": -1}

_MAX_BRACKETS = 2 * MAX_CONDITION_DEPTH  # leaves room for brackets that change nothing
_NOT_UTF8 = re.compile("[\0\udc80-\udcff]")
_SAVE_AS_UTF8 = "this is a NUL, or a byte that is not UTF-8: save the file as UTF-8"


class Statement(NamedTuple):
    line: int
    text: str  # as written, with its indentation and comments; it may span lines
    tokens: list[str]  # without the comments
    syntax: Syntax

    @property
    def indent(self) -> str:
        return self.text[: len(self.text) - len(self.text.lstrip(" \t"))]

    def span(self, token: int) -> tuple[int, int]:
        """Where a token is in `text`. The token after the last is the empty one at the end."""
        offsets = _offsets(self.text)
        if token == len(self.tokens):
            return offsets[-1], offsets[-1]
        return offsets[2 * token], offsets[2 * token + 1]

    def place(self, token: int, last: int | None = None) -> Place:
        """The place of one token, or of those from `token` to `last`."""
        start, end = self.span(token)[0], self.span(token if last is None else last)[1]
        line = self.line + self.text.count("\n", 0, start)
        return Place(line, start - self.text.rfind("\n", 0, start), end - start)


@lru_cache(maxsize=1)  # a long statement may have many errors
def _offsets(text: str) -> Sequence[int]:
    spans = array("i", chain.from_iterable(token_spans(text)))
    if text[spans[0] : spans[1]] not in ARITHMETIC_WORDS:
        return spans
    whole = [text[start:end] for start, end in zip(spans[::2], spans[1::2], strict=True)]
    offsets, starts = array("i"), iter(zip(spans[::2], spans[1::2], strict=True))
    at = end = 0
    for token in with_signs_apart(whole):
        if at == end:
            at, end = next(starts)
        offsets.extend((at, at := at + len(token)))
    return offsets


class Lines:
    """A source's numbered lines. Between two statements, a reader may take some of the `unread`."""

    def __init__(self, source: Source) -> None:
        self.unread = enumerate(source.lines(), 1)
        self._returned: list[tuple[int, str]] = []

    def put_back(self, number: int, line: str) -> None:
        self._returned.append((number, line))

    def __iter__(self) -> Iterator[tuple[int, str]]:
        for numbered in self.unread:
            yield numbered
            while self._returned:
                yield self._returned.pop()


def statements(source: Source | Lines, errors: Errors) -> Iterator[Statement]:
    """Every line of the source is in exactly one statement, which may be a comment or broken."""
    first = depth = size = 0
    lines: list[str] = []  # of a statement with an open bracket
    gathered: list[str] = []
    for number, line in Lines(source) if isinstance(source, Source) else source:
        if (not line.isascii() or "\0" in line) and (bad := _NOT_UTF8.search(line)):
            errors.stop(Place(number, bad.end()), _SAVE_AS_UTF8)
        if size + len(line) > MAX_STATEMENT_CHARACTERS:
            limit = f"{MAX_STATEMENT_CHARACTERS:,} characters"
            errors.stop(Place(number), f"this statement is past treegen's limit of {limit}")
        tokens, _ = split_line(line)
        if lines and _starts_afresh(tokens, gathered[0]):
            yield _parsed(first, "".join(lines), gathered, errors)
            lines, size = [], 0
        if not lines:
            statement = _parsed(number, line, tokens, errors)
            if type(statement.syntax) is not Broken:
                yield statement
                continue
            first, depth, gathered = number, 0, []
        lines.append(line)
        gathered += tokens
        size += len(line)
        depth += sum(BRACKET_STEPS.get(token, 0) for token in tokens)
        if depth <= 0:
            yield _parsed(first, "".join(lines), gathered, errors)
            lines, size = [], 0
    if lines:
        yield _parsed(first, "".join(lines), gathered, errors)


def _parsed(line: int, text: str, tokens: list[str], errors: Errors) -> Statement:
    if tokens and tokens[0] in ARITHMETIC_WORDS:
        tokens = with_signs_apart(tokens)
    if len(tokens) > _MAX_BRACKETS:
        depths = accumulate(BRACKET_STEPS.get(token, 0) for token in tokens)
        if max(depths) > _MAX_BRACKETS:
            errors.stop(Place(line), f"brackets nest past treegen's limit of {_MAX_BRACKETS}")
    return Statement(line, text, tokens, parse_shape(tuple(map(kind_of, tokens))))


def _starts_afresh(tokens: list[str], opener: str) -> bool:
    """Whether a line cannot go on with the statement above, whose bracket was never closed."""
    if not tokens or tokens[0] in BLOCK_WORDS:
        return bool(tokens)
    if tokens[0] not in (*HEADER_WORDS, *ENSEMBLE_WORDS, *FORMAT_2_WORDS, "tree"):
        return False
    # Inside the following, the word may be the name of a target or a feature.
    if opener in (*ARITHMETIC_WORDS, "require", "score"):
        second = "".join(tokens[1:2])
        is_operand = is_name(second) or kind_of(second) in ("STRING", "BOOLEAN")
        return tokens == ["tree", ":"] or (is_operand and second not in ("increases", "decreases"))
    if opener in ("return", "base"):
        return tokens == ["tree", ":"]
    return opener not in ("if", "elif") or tokens[:2] in (["tree", ":"], ["tree", "for"])
