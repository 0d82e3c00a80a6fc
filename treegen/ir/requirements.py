"""Claims about every answer that a model can give. They change no prediction.

A claim is an ordinary condition, whose tests read the **outcomes** in place of the columns. A
classifier's outcome 0 is its label, tested by `Member`, and outcome 1 + k is the probability of
class k. A regression's outcomes are its targets. They are compared in float64.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from treegen.ir import evaluate
from treegen.ir.comments import NO_COMMENT, Comment
from treegen.ir.conditions import Condition, Cut, Test, fold
from treegen.ir.floats import Bools, Floats, Rows

if TYPE_CHECKING:
    from treegen.ir.model import Model

LABEL = 0  # among a classifier's outcomes


@dataclass(frozen=True)
class Monotonic:
    """Of two rows that differ only in this feature, the larger has no smaller outcome.

    Or no larger one, if not `increasing`. The feature is missing in neither row.
    """

    outcome: int  # a probability or a regression's value
    feature: int
    increasing: bool


@dataclass(frozen=True)
class Requirement:
    when: Condition | None  # of the columns; both rows of a monotonic claim meet it
    claim: Condition | Monotonic
    comment: Comment = field(default=NO_COMMENT, compare=False)


def outcomes(model: Model, rows: Rows) -> Floats:
    """[rows, outcomes], with the label as its position among the classes."""
    raw = evaluate.raw_scores(model, evaluate.leaves(model, rows))
    values = evaluate.outputs(model, raw)
    if model.classes is None:
        return values
    return np.column_stack([evaluate.class_positions(model, raw), values])


def claim_holds(claim: Condition, found: Floats) -> Bools:
    """The claim's answer for each row of `outcomes`."""

    def of_test(test: Test) -> Bools:
        values = found[:, test.feature]
        inside = (
            values <= test.threshold if isinstance(test, Cut) else np.isin(values, test.members)
        )
        return np.where(np.isnan(values), test.missing, inside != test.negated)

    def join(word: str, terms: list[Bools]) -> Bools:
        return np.asarray(np.all(terms, axis=0) if word == "and" else np.any(terms, axis=0))

    return fold(claim, of_test, join)
