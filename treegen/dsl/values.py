"""What a token stands for. Each function reports a mistake in it, and then returns None."""

import json
import math
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

from treegen.dsl.grammar import kind_of
from treegen.dsl.problems import Errors
from treegen.dsl.statements import Statement
from treegen.dsl.syntax import Amounts
from treegen.errors import closest
from treegen.ir import Label
from treegen.lower.notation import label_text, name_text

_INTEGER = re.compile(r"[-+]?[0-9]{1,100}")
_ESCAPE_OR_QUOTE = re.compile(r'\\.|"')
_AS_JSON = {"\\`": "`", '"': '\\"'}
_LISTED = 8
_COMPARED = 10_000  # looking for a near miss among more would take seconds


@lru_cache(maxsize=4096)
def _unquoted(token: str) -> str | None:
    inside = _ESCAPE_OR_QUOTE.sub(lambda found: _AS_JSON.get(found[0], found[0]), token[1:-1])
    try:
        return str(json.loads(token if token[0] == '"' else f'"{inside}"', strict=False))
    except ValueError:
        return None


def _text_at(statement: Statement, token: int, errors: Errors) -> str | None:
    text = _unquoted(statement.tokens[token])
    if text is None:
        errors.add(
            statement.place(token), "this holds an unknown escape: write a backslash as \\\\"
        )
    return text


def name_at(statement: Statement, token: int, errors: Errors) -> str | None:
    written = statement.tokens[token]
    return _text_at(statement, token, errors) if written[0] == "`" else written


def unquoted_name(token: str) -> str:
    """For a name whose mistakes are reported elsewhere."""
    return (_unquoted(token) or "") if token[0] == "`" else token


def label_at(statement: Statement, token: int, errors: Errors) -> Label | None:
    written = statement.tokens[token]
    if written[0] == '"':
        return _text_at(statement, token, errors)
    if kind_of(written) == "BOOLEAN":
        return written == "true"
    if _INTEGER.fullmatch(written):
        return int(written)
    message = f'a category or class is text, a whole number, true or false: write "{written}"'
    errors.add(statement.place(token), message)
    return None


def finite_at(statement: Statement, token: int, errors: Errors) -> float | None:
    number = float(statement.tokens[token])
    if math.isinf(number):
        errors.add(
            statement.place(token), "only a threshold may be infinite: write a finite number"
        )
        return None
    return number


class Choices:
    """The declared features, categories, classes or targets, as tokens may refer to them."""

    def __init__(self, spellings: Iterable[str], what: str) -> None:
        self.positions = {spelling: position for position, spelling in enumerate(spellings)}
        self._what = what

    def find(self, statement: Statement, token: int, errors: Errors) -> int | None:
        written = statement.tokens[token]
        position = self.positions.get(written)
        if position is not None:
            return position
        if written[0] in '"`' and _text_at(statement, token, errors) is None:
            return None
        position = self.positions.get(usual_spelling(written))
        if position is None:
            errors.add(
                statement.place(token), f"{written} is not {self._what}. {self._hint(written)}"
            )
        return position

    def amounts(self, statement: Statement, given: Amounts, errors: Errors) -> dict[int, float]:
        """The numbers of `{key: number, ...}` by position, less those that are mistaken."""
        found: dict[int, float] = {}
        for key, value in given:
            position, number = (
                self.find(statement, key, errors),
                finite_at(statement, value, errors),
            )
            if position in found:
                errors.add(statement.place(key), f"{statement.tokens[key]} is here twice: keep one")
            elif position is not None and number is not None:
                found[position] = number
        return found

    def _hint(self, written: str) -> str:
        by_text = {spelling.strip('"`'): spelling for spelling in islice(self.positions, _COMPARED)}
        if (close := closest(written.strip('"`'), by_text)) is not None:
            return f"Did you mean {by_text[close]}?"
        listed = ", ".join(islice(self.positions, _LISTED))
        more = ", ..." * (len(self.positions) > _LISTED)
        return f"Declare it, or choose from {listed}{more}" if listed else "Declare it first"


def usual_spelling(token: str) -> str:
    """There are many ways to write one label or name: "\\u0041" is "A", and +07 is 7."""
    if token[0] in '"`' and (text := _unquoted(token)) is not None:
        return label_text(text) if token[0] == '"' else name_text(text)
    return str(int(token)) if _INTEGER.fullmatch(token) else token
