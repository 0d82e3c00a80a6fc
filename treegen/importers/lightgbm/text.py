"""LightGBM's text file, split into its header, its trees and the notes that follow them."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.importers.imported import Indices
from treegen.ir.floats import Floats

_OLD_IMPORTANCES = "feature importances:"  # LightGBM 2.1 has only this line after the trees
_ENDS_OF_TREES = ("end of trees", _OLD_IMPORTANCES)
_CATEGORY_LISTS = "pandas_categorical:"
_CATEGORICAL_COLUMNS = "[categorical_feature:"


class LineError(TreegenError):
    """A fault in one line of a file whose name the caller knows."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(line, problem)
        self.line, self.problem = line, problem

    def __str__(self) -> str:
        return f"line {self.line}: {self.problem}"


@dataclass
class Block:
    """The `key=value` lines of the header or of one tree."""

    line: int
    entries: dict[str, tuple[int, str]] = field(default_factory=dict)

    def __contains__(self, key: str) -> bool:
        return key in self.entries

    def error(self, key: str, problem: str) -> LineError:
        return LineError(self.entries[key][0] if key in self else self.line, f"{key} {problem}")

    def words(self, key: str, length: int | None = None) -> list[str]:
        if key not in self and length != 0:
            raise self.error(key, "is missing from the block that starts here")
        # Only a plain space parts words: a feature's name may hold any other.
        words = list(filter(None, self.entries[key][1].split(" "))) if key in self else []
        if length is not None and len(words) != length:
            raise self.error(key, f"has {len(words)} entries where {length} are expected")
        return words

    def count(self, key: str) -> int:
        value = int(self.integers(key, 1)[0])
        if value < 0:
            raise self.error(key, "must not be negative")
        return value

    def integers(self, key: str, length: int | None = None) -> Indices:
        return self._array(key, length, int, "whole numbers")

    def numbers(self, key: str, length: int | None = None) -> Floats:
        return self._array(key, length, float, "numbers")

    def _array(self, key: str, length: int | None, kind: type, what: str) -> NDArray[Any]:
        words = self.words(key, length)
        try:
            return np.fromiter(map(kind, words), kind, len(words))
        except (ValueError, OverflowError):
            raise self.error(key, f"must hold {what}") from None


@dataclass(frozen=True)
class ModelText:
    header: Block
    trees: list[Block]
    declared_categorical: set[int]  # the columns that the training parameters call categorical
    # One for each category column of the training frame; None if the file lacks their line.
    category_lists: list[list[Any]] | None
    may_be_wrappers: bool  # whether a scikit-learn wrapper may have trained it


def looks_like_lightgbm(content: bytes) -> bool:
    return re.match(rb"\s*tree[ \t\r]*\n", content) is not None


def parse_model_text(text: str) -> ModelText:
    lines = [line.strip(" \t\r") for line in text.split("\n")]
    end = next((n for n, line in enumerate(lines) if line in _ENDS_OF_TREES), None)
    if end is None:
        raise LineError(len(lines), "the file is cut short: it has no line 'end of trees'")
    blocks = [Block(1)]
    for number, line in enumerate(lines[:end], 1):
        key, _, value = line.partition("=")
        if key == "Tree":
            blocks.append(Block(number))
        elif key in blocks[-1]:
            raise LineError(number, f"{key!r} appears twice in one block")
        elif key:
            blocks[-1].entries[key] = number, value
    header, *trees = blocks
    if "tree_sizes" in header and (stated := len(header.words("tree_sizes"))) != len(trees):
        raise header.error("tree_sizes", f"lists {stated} trees, but the file holds {len(trees)}")
    # A wrapper always counts its threads, and `lightgbm.train` leaves that to OpenMP.
    return ModelText(header, trees, *_notes(lines, end), "[num_threads: 0]" not in lines[end:])


def _notes(lines: list[str], start: int) -> tuple[set[int], list[list[Any]] | None]:
    """The category names come last, so a file that stops just short of them must not pass."""
    notes = [(number, line) for number, line in enumerate(lines[start:], start + 1) if line]
    declared: set[int] = set()
    for number, line in notes:
        if line.startswith(_CATEGORICAL_COLUMNS):
            words = line.removeprefix(_CATEGORICAL_COLUMNS).strip(" ]").split(",")
            declared = {int(word) for word in words if word.isdecimal() and len(word) < 10}
        elif line.startswith(_CATEGORY_LISTS):
            return declared, _category_lists(number, line.removeprefix(_CATEGORY_LISTS))
    texts = [line for _, line in notes]
    ends_with_importances = (
        _OLD_IMPORTANCES in texts
        and "parameters:" not in texts
        and (texts[-1] == _OLD_IMPORTANCES or re.fullmatch(r".+=\d+", texts[-1]))
    )
    if not ends_with_importances and texts[-1] not in ("end of parameters", "end of parser"):
        raise LineError(notes[-1][0], "the file is cut short, or has stray text at its end")
    return declared, None


def _category_lists(number: int, text: str) -> list[list[Any]]:
    try:
        lists = json.loads(text) or []
    except (ValueError, RecursionError):
        raise LineError(number, "the category names are cut short or damaged") from None
    if not isinstance(lists, list) or not all(isinstance(each, list) for each in lists):
        raise LineError(number, "pandas_categorical must hold a list for each category column")
    return lists
