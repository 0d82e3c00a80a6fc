"""Rows for what a file says beyond a fresh export.

Edge rows come from the model, so they miss a branch that was added for a value which the model
never mentions. The numbers and words in the lines that differ are the values to try.
"""

import math
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from treegen.errors import TreegenError
from treegen.exporters.registry import target_of
from treegen.exporting import render_all
from treegen.ir import Feature, Model
from treegen.ir.floats import Floats, next_above, next_below

_NUMBER = re.compile(r"(?<![\w.])(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_WORD = re.compile(r"""(["'])([^"'\\\0]{1,100})\1""")
_MAX_VALUES = 50  # numbers, and as many words
_MAX_ROWS = 20_000
_MAX_CELLS = 2_000_000  # of rows x features, and of rows x trees


class Edits(NamedTuple):
    lines: list[int]  # counted from 1
    model: Model  # with the words as further categories, which are in no set, like unseen ones
    rows: Floats


def find_edits(
    model: Model, path: Path, rows: Floats, max_rows: int | None, input_type: str | None
) -> Edits | None:
    """None for a file that is not text, or that has no line which a fresh export lacks."""
    try:
        lines = path.read_text("utf-8").split("\n")
    except UnicodeDecodeError:
        return None
    foreign = {number: line.strip() for number, line in enumerate(lines, 1) if line.strip()}
    fresh = ""
    for options in ({}, *filter(None, target_of(path).forms.values())):
        try:
            rendered = render_all(model, [path], {"input_type": input_type, **options})
            fresh += rendered[path].content.decode()
        except (TreegenError, UnicodeDecodeError):
            continue
        known = set(map(str.strip, fresh.split("\n")))
        if not (foreign := {n: line for n, line in foreign.items() if line not in known}):
            return None
    added = "\n".join(foreign.values())
    numbers = _new_first(_numbers_in(added), _numbers_in(fresh))
    words = _new_first(_words_in(added), _words_in(fresh))
    wider = replace(model, features=tuple(_with_words(each, words) for each in model.features))
    room = _MAX_CELLS // max(len(model.features), len(model.trees), model.n_outputs)
    count = max(1, min(_MAX_ROWS, room, max_rows or _MAX_ROWS))
    return Edits(list(foreign), wider, _rows_with(wider, numbers, words, rows, count))


def _numbers_in(text: str) -> list[str]:
    return [each.replace("_", "") for each in _NUMBER.findall(text)]


def _words_in(text: str) -> list[str]:
    return [word for _, word in _WORD.findall(text) if word.isprintable()]


def _new_first(found: list[str], known: list[str]) -> list[str]:
    return sorted(dict.fromkeys(found), key=set(known).__contains__)[:_MAX_VALUES]


def _with_words(feature: Feature, words: list[str]) -> Feature:
    if feature.kind != "text":
        return feature
    return Feature(feature.name, tuple(dict.fromkeys([*(feature.categories or ()), *words])))


def _rows_with(
    model: Model, numbers: list[str], words: list[str], edge_rows: Floats, count: int
) -> Floats:
    """Edge rows with the values in some cells: in few, to keep their paths, or else in half."""
    rng = np.random.default_rng(0)
    exact = np.array([value for each in numbers if math.isfinite(value := float(each))])
    beside = [step(exact, model.precision) for step in (next_above, next_below)]
    values = np.concatenate([exact, exact, -exact, *beside])
    count = min(count, max(1, 200 * (len(values) + len(words)) * len(model.features)))
    rows = edge_rows[rng.integers(len(edge_rows), size=count)]
    share = rng.choice([1 / len(model.features), 0.5], count)
    for column, feature in enumerate(model.features):
        choices = values
        if feature.kind == "text":
            choices = np.r_[exact, [feature.position_of[word] for word in words]]
        if len(choices):
            changed = rng.random(count) < share
            rows[changed, column] = rng.choice(choices, changed.sum())
    return rows
