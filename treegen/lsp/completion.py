"""What may be written at a place. It reads tokens, so the rest of the file need not be valid.

The grammar says which kinds of token may follow, and the declarations say which names and labels.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise, takewhile
from typing import NamedTuple, get_args

from lark import UnexpectedToken

from treegen.dsl.expressions import FUNCTIONS
from treegen.dsl.grammar import UNKNOWN, expected_at, is_name, kind_of, split_line, token_spans
from treegen.dsl.problems import Errors, InvalidText
from treegen.dsl.source import Source
from treegen.dsl.statements import BLOCK_WORDS, BRACKET_STEPS, statements
from treegen.dsl.values import usual_spelling
from treegen.ir.floats import Precision
from treegen.ir.output import LINK_NAMES

_LABEL_KINDS = ("STRING", "NUMBER", "BOOLEAN")
_WAYS = ("sum", "mean")
_SETTINGS = {"precision": get_args(Precision), "combine": _WAYS, "link": LINK_NAMES}
_STAND_IN = "x"  # for what is being typed


class Choice(NamedTuple):
    spelling: str
    kind: str


class Completion(NamedTuple):
    start: int  # the columns to replace, from 0
    end: int
    choices: list[Choice]


def completion_at(lines: Sequence[str], line: int, column: int) -> Completion:
    text = lines[line]
    if split_line(text[:column])[1]:
        return Completion(column, column, [])
    start, end = _word_at(text, column)
    first = line
    while first > 0 and not _is_a_rule(lines[first]):
        first -= 1
    *_, last = [[], *_tokens_of([*lines[first:line], f"{text[:start]} {_STAND_IN}"])]
    declared = _Declared(_tokens_of(takewhile(lambda each: not _is_a_rule(each), lines)))
    is_indented = text[:start].isspace()
    choices = _choices(last[:-1], declared, is_indented)
    if text[start : min(start + 1, column)] == '"':
        choices = (each for each in choices if each.spelling[0] == '"')
    return Completion(start, end, list(dict.fromkeys(choices)))


def _is_a_rule(line: str) -> bool:
    """Such a line always starts a statement, and ends the declarations."""
    return any(token in BLOCK_WORDS for token in split_line(line)[0][:1])


def _word_at(text: str, column: int) -> tuple[int, int]:
    spans = list(token_spans(text))
    # With a quote left open, the quotes after it pair up wrongly.
    is_open = any(text[a] in '"`' and kind_of(text[a:b]) == UNKNOWN for a, b in spans)
    for start, end in spans:
        if start < column <= end and (text[start] in '"`' or text[start:end].isidentifier()):
            return start, column if is_open else end
        if start < column <= end and (kind_of(text[start:end]) == "NUMBER" or text[start] == "-"):
            is_operator = split_line(text)[0][0] in ("let", "value") and text[start:end] == "-"
            return (column, column) if is_operator else (start, end)
    return column, column


def _tokens_of(lines: Iterable[str]) -> Iterator[list[str]]:
    """By statement."""
    source = Source.of_text("\n".join(lines), "")
    with suppress(InvalidText):
        yield from (each.tokens for each in statements(source, Errors(source)) if each.tokens)


class _Declared:
    def __init__(self, header: Iterable[list[str]]) -> None:
        words = ("feature", "let", "target", "score", "value")
        # By keyword and name, the categories or classes; a number has none.
        self._labels: dict[str, dict[str, list[str]]] = {word: {} for word in words}
        for keyword, name, *rest in (tokens for tokens in header if len(tokens) > 2):
            if keyword in words and is_name(name):
                listed = rest if keyword in ("feature", "target") else []
                labels = [usual_spelling(x) for x in listed if kind_of(x) in _LABEL_KINDS]
                self._labels[keyword][usual_spelling(name)] = labels

    def names(self, *keywords: str, above: str = "", are_numbers: bool = False) -> Iterator[Choice]:
        for keyword in keywords:
            for name, labels in self._labels[keyword].items():
                if name == above:
                    break
                if not (are_numbers and labels):
                    yield Choice(name, keyword)

    def classes(self) -> list[Choice]:
        return [Choice(x, "class") for labels in self._labels["target"].values() for x in labels]

    def labels(self, name: str) -> list[Choice]:
        name = usual_spelling(name)
        if name in self._labels["target"]:
            return self.classes()
        return [Choice(label, "category") for label in self._labels["feature"].get(name, ())]


def _choices(tokens: list[str], declared: _Declared, is_indented: bool) -> Iterator[Choice]:
    """What may follow the first tokens of a statement."""
    try:
        expected = expected_at([*tokens, _STAND_IN], len(tokens))
    except UnexpectedToken:
        return
    if tokens and "NAME" in expected:
        yield from _names(tokens, declared)
    if tokens and "STRING" in expected:
        yield from _labels(tokens, declared)
    words = sorted(word for word in expected if word.islower())
    yield from _of_kind(
        "keyword", (w for w in words if tokens or is_indented == (w in BLOCK_WORDS))
    )


def _of_kind(kind: str, spellings: Iterable[str]) -> list[Choice]:
    return [Choice(spelling, kind) for spelling in spellings]


def _takes_an_output(tokens: list[str]) -> bool:
    """Whether a class or a target comes next."""
    if tokens[0] in ("output", "rank") and len(tokens) == 1:
        return True
    return tokens[-1] == "[" or tokens[0] in ("return", "base", "class_weight", "cost")


def _names(tokens: list[str], declared: _Declared) -> Iterable[Choice]:
    keyword, scores = tokens[0], list(declared.names("score"))
    if keyword == "tree" and len(tokens) == 2 and scores:
        return scores
    if _takes_an_output(tokens) or keyword == "tree" or (keyword == "score" and "{" in tokens):
        return declared.names("target", are_numbers=True)
    if keyword in ("if", "elif"):
        return declared.names("feature", "let")
    if keyword == "require":
        if tokens[-2:] in (["increases", "with"], ["decreases", "with"]):
            return declared.names("feature", are_numbers=True)
        tested = () if "implies" in tokens else ("feature", "let")
        functions = ["probability"] if declared.classes() else []
        return [*declared.names(*tested, "target"), *_of_kind("function", functions)]
    if keyword == "score" and len(tokens) > 2:
        each = ["class" if declared.classes() else "target"]
        return _of_kind("keyword", each if tokens[-1] == "each" else _WAYS)
    if "=" in tokens:
        return _operands(tokens, declared)
    return _of_kind("keyword", _SETTINGS.get(keyword, ()))


def _operands(tokens: list[str], declared: _Declared) -> list[Choice]:
    own = usual_spelling(tokens[1])
    if tokens[0] != "let":
        names = declared.names("score", "value", above=own if tokens[0] == "value" else "")
        return [] if "{" in tokens else [*names, *_of_kind("function", FUNCTIONS)]
    if tokens[3:4] == ["table"]:
        return list(declared.names("feature", "let", above=own))
    starts = _of_kind("keyword", ["table"] if len(tokens) == 3 else [])
    numbers = declared.names("feature", "let", above=own, are_numbers=True)
    return [*numbers, Choice("float32", "function"), *starts]


def _labels(tokens: list[str], declared: _Declared) -> list[Choice]:
    keyword = tokens[0]
    brace = max((at for at, token in enumerate(tokens) if token in "{}"), default=0)
    inside = tokens[brace:] if tokens[brace] == "{" else []
    if keyword == "tree":
        found = [] if len(tokens) == 2 and any(declared.names("score")) else declared.classes()
    elif _takes_an_output(tokens) or keyword == "score" or tokens[-2:] == ["probability", "("]:
        found = declared.classes()
    elif tokens[-1] in ("==", "!="):
        found = declared.labels(tokens[-2])
    elif inside and tokens[brace - 1] == "in":
        found = declared.labels(tokens[brace - 2 - (tokens[brace - 2] == "not")])
    elif inside and keyword == "let":
        return _table_labels(tokens[4:brace], inside, declared)
    else:
        return []
    taken = {usual_spelling(b) for a, b in pairwise(inside) if a in "{,"}
    return [each for each in found if each.spelling not in taken]


def _table_labels(key_tokens: list[str], entries: list[str], declared: _Declared) -> list[Choice]:
    keys: list[list[str]] = [[]]
    depth = 0
    for token in key_tokens:
        depth += BRACKET_STEPS.get(token, 0)
        if token == "," and not depth:
            keys.append([])
        else:
            keys[-1].append(token)
    entry = list(takewhile(lambda token: token not in "(){", reversed(entries)))
    is_in_brackets = entries[-len(entry) - 1] == "("
    number = entry.count(",") if is_in_brackets else 0
    if number >= len(keys) or (len(keys) > 1 and not is_in_brackets):
        return []
    key = keys[number]
    return declared.labels(key[0]) if len(key) == 1 else _of_kind("keyword", ["true", "false"])
