"""Errors and warnings about a model's text, each shown with its line and a caret."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, NoReturn

from treegen.dsl.source import Source
from treegen.errors import TreegenError
from treegen.lower.notation import visible

Severity = Literal["error", "warning", "note"]

MAX_ERRORS = 100
_CONTEXT = 80  # characters shown on each side of the place
_LONGEST_MESSAGE = 600
# These reorder a line, break it in some editors, or command a terminal.
_MISLEADING = re.compile("[\x01-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


class Place(NamedTuple):
    line: int
    column: int | None = None  # from 1, in characters; None for the line's first word
    width: int = 1


@dataclass(frozen=True)
class Problem:
    """One error, warning or note. A model that did not come from text has no line or column."""

    severity: Severity
    message: str
    file: str | None = None
    line: int | None = None
    column: int | None = None
    excerpt: str = ""  # the source line, with a caret under it
    width: int = 1  # the characters that it is about, from the column on

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part)
        parts = (place, "" if self.severity == "error" else self.severity, self.message)
        return "\n".join(filter(None, [": ".join(filter(None, parts)), self.excerpt]))


class InvalidText(TreegenError):
    """Text that is not a model, with everything that is wrong with it."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__(problems)
        self.problems = list(problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class Errors:
    """Gathers the errors of one source, so that a run reports them all."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._found: list[tuple[Place, str]] = []

    def __len__(self) -> int:
        return len(self._found)

    def add(self, place: Place, message: str) -> None:
        if len(self) == MAX_ERRORS:
            self.stop(place, f"stopped here, after {MAX_ERRORS} errors: fix those first")
        self._found.append((place, message))

    def stop(self, place: Place, message: str) -> NoReturn:
        """For an error after which reading on makes no sense."""
        self._found.append((place, message))
        raise self.failure()

    def failure(self) -> InvalidText:
        return InvalidText(located(self._source, "error", self._found))


def located(
    source: Source, severity: Severity, found: Iterable[tuple[Place, str]]
) -> list[Problem]:
    """Give each message its source line, and put them in the order of the file."""
    ordered = sorted(found, key=lambda each: (each[0].line, each[0].column or 0))
    lines = source.lines_at([place.line for place, _ in ordered])
    problems = []
    for (line, column, width), message in ordered:
        text = lines.get(line, "")
        if column is None:
            column = len(text) - len(text.lstrip(" \t")) + 1
            width = len(text[column - 1 :].partition(" ")[0].rstrip(":"))
        if len(message) > _LONGEST_MESSAGE:
            message = f"{message[: _LONGEST_MESSAGE // 2]}...{message[-_LONGEST_MESSAGE // 2 :]}"
        excerpt = _excerpt(text, column - 1, width)
        place = source.name, line, column
        problems.append(Problem(severity, _visible(message), *place, excerpt, width))
    return problems


def misleading_characters(source: Source) -> Iterator[tuple[Place, str]]:
    """Warnings about what can make a line look other than treegen reads it."""
    for number, line in enumerate(source.lines(), 1):
        if found := _MISLEADING.search(line):
            code, name = ord(found[0]), unicodedata.name(found[0], "a control character").lower()
            message = (
                f"U+{code:04X} ({name}) can make this line look other than it is: delete it, "
                f"or within quotes write \\u{code:04x}"
            )
            yield Place(number, found.end()), message


def _excerpt(text: str, start: int, width: int) -> str:
    end = start + min(width, _CONTEXT)
    before = "..." * (start > _CONTEXT) + _visible(text[max(start - _CONTEXT, 0) : start])
    marked = _visible(text[start:end])
    after = _visible(text[end : end + _CONTEXT]) + "..." * (len(text) > end + _CONTEXT)
    caret = " " * _cells(before) + "^" * max(_cells(marked), 1)
    return f"  | {before}{marked}{after}".rstrip() + f"\n  | {caret}"


def _visible(text: str) -> str:
    return visible(text.replace("\t", "    "))


def _cells(text: str) -> int:
    """The width in a terminal."""
    spacing = (char for char in text if unicodedata.category(char) != "Mn")
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)
