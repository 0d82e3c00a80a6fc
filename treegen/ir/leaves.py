"""What the leaves of one tree hold."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treegen.ir.arrays import frozen, same_fields
from treegen.ir.errors import TreegenError
from treegen.ir.floats import Bools, Floats


@dataclass(frozen=True, eq=False)
class Leaves:
    """One row a leaf. Make them with `of_scores` or `of_class_weights`."""

    scores: Floats  # [leaves, width]: what the leaf adds to the raw scores
    weights: Floats  # [leaves]: the training weight behind it, NaN where none is stated
    class_weights: Floats | None  # [leaves, classes] if the scores are shares of these

    @classmethod
    def of_scores(cls, scores: ArrayLike, weights: ArrayLike | None = None) -> "Leaves":
        """Leaves that hold a number each, or a row of numbers."""
        table = np.asarray(scores, np.float64) + 0.0  # -0.0 would not survive being added to 0
        table = table[:, None] if table.ndim == 1 else table
        totals = np.full(len(table), np.nan) if weights is None else np.asarray(weights, np.float64)
        if not np.isfinite(table).all():
            raise TreegenError("a leaf's value is infinite or not a number")
        if totals.shape != (len(table),) or (totals < 0).any() or np.isinf(totals).any():
            raise TreegenError("each leaf's weight must be finite and not negative")
        return cls(frozen(table, np.float64), frozen(totals + 0.0, np.float64), None)

    @classmethod
    def of_class_weights(cls, weights: ArrayLike, decided: Bools | None = None) -> "Leaves":
        """Leaves that hold class weights. A `decided` leaf states only its heaviest class."""
        table = np.add(weights, 0.0, dtype=np.float64, order="C")
        if decided is not None:
            heaviest = table.argmax(axis=1)[decided]
            table[decided] = 0
            table[decided, heaviest] = 1
        scores = np.empty_like(table)  # the table may be huge, so this is the only other copy
        with np.errstate(over="ignore", invalid="ignore"):
            # In class order, which np.sum does not keep.
            totals = np.cumsum(table, axis=1, out=scores)[:, -1].copy()
        if (table < 0).any() or not (np.isfinite(totals) & (totals > 0)).all():
            raise TreegenError("a leaf's class weights must be finite, not negative, not all zero")
        stated = totals if decided is None else np.where(decided, np.nan, totals)
        np.divide(table, totals[:, None], out=scores)
        scores.flags.writeable = table.flags.writeable = False
        return cls(scores, frozen(stated, np.float64), table)

    def take(self, indices: NDArray[np.integer]) -> "Leaves":
        return Leaves(
            frozen(self.scores[indices], np.float64),
            frozen(self.weights[indices], np.float64),
            None if self.class_weights is None else frozen(self.class_weights[indices], np.float64),
        )

    @property
    def width(self) -> int:
        return int(self.scores.shape[1])

    def __len__(self) -> int:
        return len(self.scores)

    def __eq__(self, other: object) -> bool:
        return same_fields(self, other)
