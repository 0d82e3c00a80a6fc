"""A short cut through the lines that make up nearly all of a large file.

It takes a threshold, an `else` or a leaf only if the line is laid out as the writer does it and has
no mistake. It stops at any other, and leaves that to the parser. So it has no messages, and the
reader gives the same model without it.
"""

import math
import re
from array import array
from collections.abc import Mapping
from itertools import islice

import numpy as np

from treegen.dsl.blocks import Outline
from treegen.dsl.leaves import LeafReader
from treegen.dsl.statements import Lines
from treegen.dsl.syntax import INDENT
from treegen.ir.floats import Floats, Precision, next_below, round_nearest
from treegen.ir.tree import LEAF
from treegen.limits import MAX_NESTING

_SIZE = r"[0-9]{1,30}+(?:\.[0-9]{1,30}+)?+(?:e-[0-9]{1,3}+)?+"  # finite, even as a float32
_LABEL = r'"[^"\\]*+"|[-\w]++'
_AMOUNT = re.compile(rf"({_LABEL}): ({_SIZE})")
_LINE = re.compile(
    rf"( *+)(?:(if|elif) (`[^`]*+`|[^ ]++) (<=?) (-?{_SIZE})( or \3 is missing)?:"
    rf"|return (-?{_SIZE})(?: weight ({_SIZE}))?"
    r"|(else):"
    rf"|return ({_LABEL}) \{{((?:(?:{_LABEL}): {_SIZE}(?:, |(?=\}})))++)\}})\n"
)
_LONGEST_RUN = 1_000  # bounds the lists; and the reader checks its limits between runs
_LONGEST_LINE = 100_000


class Nodes:
    """A tree's arrays, as far as they have been read."""

    def __init__(self) -> None:
        self.lines, self.feature = array("i"), array("i")
        self.written = array("d")  # each threshold, which may not be rounded yet
        self.missing = array("b")
        self.strict = array("i")  # the nodes that say `<`

    def add(self, line: int, feature: int, threshold: float = 0, missing: bool = False) -> None:
        self.lines.append(line)
        self.feature.append(feature)
        self.written.append(threshold)
        self.missing.append(missing)

    def thresholds(self, precision: Precision) -> Floats:
        thresholds = round_nearest(self.written, precision)
        if self.strict:
            strict = np.asarray(self.strict)
            thresholds[strict] = next_below(thresholds[strict], precision)
        return thresholds


def read_plain_lines(
    source: Lines, outline: Outline, nodes: Nodes, leaves: LeafReader, numbers: Mapping[str, int]
) -> None:
    """`numbers` has the numeric columns by their spelling."""
    nesting = outline.nesting
    if nesting is None:
        return
    # This is `Nesting.level` and `Nodes.add` written out, since a call costs as much as the rest.
    undecided, opened = nesting.undecided, nesting.opened
    keywords: list[str] = []
    levels: list[int] = []
    # Lists take an item faster than arrays do.
    lines: list[int] = []
    features: list[int] = []
    written: list[float] = []
    missings: list[bool] = []
    match_line, step, holds_numbers = _LINE.match, len(INDENT), leaves.holds_numbers
    number = 0
    for number, line in islice(source.unread, _LONGEST_RUN):
        match = match_line(line, 0, _LONGEST_LINE)
        level = opened or (undecided[-1] if undecided else 0)
        if not match or not level:
            break
        indent, word, name, sign, limit, missing, value, weight, otherwise, label, amounts = (
            match.groups()
        )
        if len(indent) != step * level:
            break
        if word:
            feature = numbers.get(name)
            if feature is None or (opened and word == "elif") or len(undecided) == MAX_NESTING:
                break
            if opened:
                undecided.append(level)
            if sign == "<":
                nodes.strict.append(len(nodes.lines) + len(lines))
            keywords.append("if" if word == "if" else "elif")
            opened = level + 1
            features.append(feature)
            written.append(float(limit))
            missings.append(missing is not None)
            lines.append(number)
        elif otherwise:
            if opened:
                break
            keywords.append("else")
            opened = undecided.pop() + 1
        else:
            if value and holds_numbers:
                leaves.amounts.append(float(value))
                leaves.weights.append(float(weight) if weight else math.nan)
            elif not (label and leaves.add_if_sound(label, _AMOUNT.findall(amounts))):
                break
            if not opened:
                undecided.pop()
            keywords.append("return")
            opened = None
            features.append(LEAF)
            written.append(0.0)
            missings.append(False)
            lines.append(number)
        levels.append(level)
    else:
        number, line = number + 1, ""
    if line:
        source.put_back(number, line)
    nodes.lines.fromlist(lines)
    nodes.feature.fromlist(features)
    nodes.written.fromlist(written)
    nodes.missing.frombytes(bytes(missings))
    nesting.opened = opened
    outline.extend(keywords, levels, number - len(levels))
