"""How well a model predicts rows whose answers are known."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.files import PathLike
from treegen.ir import Label, Model, TreegenError
from treegen.ir.floats import Floats
from treegen.ir.rows import Rows
from treegen.loading import as_model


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


def evaluate(
    model: Model | PathLike, data: Any, *, target: str | None = None, **reading: Any
) -> Scores:
    """Score a model on a frame or a file. `target` names the true answers, if not as the model."""
    from treegen.tables.scoring import read_rows

    model = as_model(model)
    cases = read_rows(model, data, answers="required", target=target, **reading)
    assert cases.answers is not None
    return score(model, cases.rows, cases.answers)


def score(model: Model, rows: Rows, answers: NDArray[Any]) -> Scores:
    """`answers` are labels or values, as `model.predict` gives them."""
    if not len(rows):
        raise TreegenError("there are no rows to score")
    predicted = model.predict(rows)
    if model.classes is None:
        return _score_values(predicted, np.asarray(answers, np.float64))
    return _score_labels(model.classes, predicted.tolist(), np.asarray(answers).tolist())


def _score_labels(classes: tuple[Label, ...], predicted: list[Label], true: list[Label]) -> Scores:
    labels = (*classes, *sorted(set(true) - set(classes), key=str))
    position = {label: index for index, label in enumerate(labels)}
    confusion = np.zeros((len(labels), len(classes)), np.int64)
    np.add.at(confusion, ([*map(position.get, true)], [*map(position.get, predicted)]), 1)
    return Scores(
        len(true),
        accuracy=int(confusion.trace()) / len(true),
        labels=labels,
        confusion=tuple(map(tuple, confusion.tolist())),
    )


def _score_values(predicted: Floats, true: Floats) -> Scores:
    """With several targets, the errors are pooled and R2 is the mean of the targets' own."""
    errors = (predicted - true).reshape(len(true), -1)
    unexplained = (errors**2).mean(axis=0)
    variance = true.reshape(errors.shape).var(axis=0)
    # As in scikit-learn, a constant target scores 1 if it is met exactly and otherwise 0.
    share = np.divide(unexplained, variance, out=(unexplained > 0) * 1.0, where=variance > 0)
    return Scores(
        len(true),
        rmse=float(np.sqrt(unexplained.mean())),
        mae=float(np.abs(errors).mean()),
        r2=float(1 - share.mean()),
    )
