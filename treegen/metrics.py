"""How well a model predicts rows whose answers are known."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError, TreegenWarning
from treegen.ir import Label, Model
from treegen.ir.floats import Floats, Rows
from treegen.limits import MAX_LEAF_SCORES, check_limit
from treegen.lower.notation import label_text

_WIDEST_MATRIX = 100  # characters
_MOST_CLASSES_SHOWN = 30


@dataclass(frozen=True)
class Scores:
    """A classifier has the first three figures and a regression the others; the rest are None."""

    n_rows: int
    accuracy: float | None = None
    labels: tuple[Label, ...] | None = None  # the model's classes, then others that the data has
    confusion: tuple[tuple[int, ...], ...] | None = None  # [true label][predicted class]
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None

    def __str__(self) -> str:
        rows = f"rows      {self.n_rows:,}"
        if self.labels is None or self.confusion is None:
            errors = [f"RMSE      {self.rmse:.6g}", f"MAE       {self.mae:.6g}"]
            return "\n".join([rows, *errors, f"R2        {self.r2:.4f}"])
        right = sum(self.confusion[at][at] for at in range(len(self.confusion[0])))
        accuracy = f"accuracy  {self.accuracy:.4f} ({right:,} of {self.n_rows:,})"
        return "\n".join([rows, accuracy, "", *_confusion_lines(self.labels, self.confusion)])


def weighting_note(model: Model) -> str:
    """For wherever the figures of a model with class weights are shown."""
    pairs = zip(model.classes or (), model.class_factors, strict=True)
    factors = ", ".join(f"{label_text(label)} x {by:.6g}" for label, by in pairs if by != 1)
    return f"counts and probabilities are weighted by class: {factors}"


def score(model: Model, rows: Rows, answers: NDArray[Any]) -> Scores:
    """`answers` are labels or values, as `model.predict` gives them."""
    if not len(rows):
        raise TreegenError("there are no rows to score")
    return score_predictions(model, model.predict(rows), answers)


def score_predictions(model: Model, predicted: NDArray[Any], answers: NDArray[Any]) -> Scores:
    if model.classes is None:
        return _score_values(predicted, np.asarray(answers, np.float64))
    return _score_labels(model.classes, predicted.tolist(), np.asarray(answers).tolist())


def _score_labels(classes: tuple[Label, ...], predicted: list[Label], true: list[Label]) -> Scores:
    unknown = sorted(set(true) - set(classes), key=str)
    labels = (*classes, *unknown)
    cells = len(labels) * len(classes)
    check_limit(cells, MAX_LEAF_SCORES, "the number of cells in the confusion matrix")
    if unknown:
        warnings.warn(
            f"the data has labels that the model lacks, such as {label_text(unknown[0])}; "
            "their rows count as wrong",
            TreegenWarning,
            stacklevel=2,
        )
    position = {label: index for index, label in enumerate(labels)}
    confusion = np.zeros((len(labels), len(classes)), np.int64)
    np.add.at(confusion, tuple([position[x] for x in each] for each in (true, predicted)), 1)
    return Scores(
        len(true),
        accuracy=int(confusion.trace()) / len(true),
        labels=labels,
        confusion=tuple(map(tuple, confusion.tolist())),
    )


def _score_values(predicted: Floats, true: Floats) -> Scores:
    """With several targets, the errors are pooled and R2 is the mean of the targets' own."""
    unit = max(_unit_of(predicted), _unit_of(true))
    predicted, true = predicted / unit, true / unit
    errors = (predicted - true).reshape(len(true), -1)
    unexplained = (errors**2).mean(axis=0)
    variance = true.reshape(errors.shape).var(axis=0)
    # As in scikit-learn, a constant target scores 1 if it is met exactly and otherwise 0.
    share = np.divide(unexplained, variance, out=(unexplained > 0) * 1.0, where=variance > 0)
    error_unit = _unit_of(errors)
    return Scores(
        len(true),
        rmse=math.sqrt(((errors / error_unit) ** 2).mean()) * error_unit * unit,
        mae=float(np.abs(errors).mean()) * unit,
        r2=float(1 - share.mean()),
    )


def _unit_of(values: Floats) -> float:
    """A power of two, so that dividing by it is exact, in which the largest square fits a float."""
    return math.ldexp(0.5, math.frexp(np.abs(values).max() or math.ulp(0))[1])


def _confusion_lines(labels: Sequence[Label], confusion: Sequence[Sequence[int]]) -> list[str]:
    from rich.cells import cell_len

    names = [label_text(label) for label in labels]
    if len(names) > _MOST_CLASSES_SHOWN:
        return _commonest_mistakes(names, confusion)
    heads = names[: len(confusion[0])]
    if max(map(cell_len, names)) + sum(cell_len(head) + 2 for head in heads) > _WIDEST_MATRIX:
        heads = [f"#{number + 1}" for number in range(len(heads))]
        names = [f"#{number + 1} {name}" for number, name in enumerate(names)]
    table = [["true \\ predicted", *heads]]
    table += [[name, *map(str, counts)] for name, counts in zip(names, confusion, strict=True)]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    lines = []
    for row in table:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join([row[0] + gaps[0], *map(str.__add__, gaps[1:], row[1:])]))
    return lines


def _commonest_mistakes(names: Sequence[str], confusion: Sequence[Sequence[int]]) -> list[str]:
    counts = np.array(confusion)
    np.fill_diagonal(counts, 0)
    mistakes = sorted(zip(*counts.nonzero(), strict=True), key=lambda pair: -counts[pair])
    return [
        f"{counts[true, predicted]:>8,}  {names[true]} predicted as {names[predicted]}"
        for true, predicted in mistakes[:_MOST_CLASSES_SHOWN]
    ]
