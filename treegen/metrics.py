"""How well a model predicts rows whose answers are known."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError, TreegenWarning
from treegen.ir import Label, Model, evaluate
from treegen.ir.costs import Costs
from treegen.ir.floats import Floats, Rows
from treegen.limits import MAX_LEAF_SCORES, check_limit
from treegen.lower.notation import label_text

_WIDEST_MATRIX = 100  # characters
_MOST_CLASSES_SHOWN = 30


@dataclass(frozen=True)
class Scores:
    """A classifier has no `rmse`, `mae` or `r2`, and a regression only those; the rest are None."""

    n_rows: int
    accuracy: float | None = None
    labels: tuple[Label, ...] | None = None  # the model's classes, then others that the data has
    confusion: tuple[tuple[int, ...], ...] | None = None  # [true label][predicted class]
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None
    cost: float | None = None  # of all the rows, if there are costs
    auc: float | None = None  # for two classes, if the rows have both
    # By class, with None for one that is never predicted, or that no row has.
    precision: dict[Label, float | None] | None = field(default=None, hash=False)
    recall: dict[Label, float | None] | None = field(default=None, hash=False)

    def __str__(self) -> str:
        rows = f"rows      {self.n_rows:,}"
        if self.labels is None or self.confusion is None:
            errors = [f"RMSE      {self.rmse:.6g}", f"MAE       {self.mae:.6g}"]
            return "\n".join([rows, *errors, f"R2        {self.r2:.4f}"])
        right = sum(self.confusion[at][at] for at in range(len(self.confusion[0])))
        accuracy = f"accuracy  {self.accuracy:.4f} ({right:,} of {self.n_rows:,})"
        lines = [rows, accuracy, *(f"{name:<10}{figure}" for name, figure in cost_and_auc(self))]
        if by_class := class_lines(self, "class"):
            lines += "", *by_class
        return "\n".join([*lines, "", *_confusion_lines(self.labels, self.confusion)])


def cost_and_auc(scores: Scores) -> list[tuple[str, str]]:
    figures = []
    if scores.cost is not None:
        figures.append(("cost", f"{scores.cost:,.10g} ({scores.cost / scores.n_rows:.4g} a row)"))
    if scores.auc is not None:
        figures.append(("AUC", f"{scores.auc:.4f}"))
    return figures


def class_lines(scores: Scores, heading: str) -> list[str]:
    """Each class's precision and recall, or those of the classes with the lowest recall."""
    if scores.precision is None or (recall := scores.recall) is None:
        return []
    shown = list(recall)
    if left_out := shown[_MOST_CLASSES_SHOWN:]:
        shown.sort(key=lambda label: 2 if (share := recall[label]) is None else share)
    table = [
        [label_text(label), _share_text(scores.precision[label]), _share_text(recall[label])]
        for label in shown[:_MOST_CLASSES_SHOWN]
    ]
    more = [f"and {len(left_out):,} more, with no lower recall"] if left_out else []
    return aligned([[heading, "precision", "recall"], *table]) + more


def class_changes(old: Scores, new: Scores) -> list[str]:
    def change(figure: str, label: Label) -> str:
        before, after = (_share_text(getattr(each, figure).get(label)) for each in (old, new))
        return f"{figure} {before} -> {after}"

    labels = list({**old.recall, **new.recall}) if old.recall and new.recall else []
    lines = [
        f"{label_text(label)}: {change('precision', label)}, {change('recall', label)}"
        for label in labels[:_MOST_CLASSES_SHOWN]
    ]
    return lines + [f"and {len(labels) - len(lines):,} more classes"] * (len(labels) > len(lines))


def _share_text(share: float | None) -> str:
    return "-" if share is None else f"{share:.4f}"


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        for row in rows
    ]


def score(model: Model, rows: Rows, answers: NDArray[Any], costs: Costs | None = None) -> Scores:
    """`answers` are labels or values, as `predict` gives them. `costs` replace the model's."""
    if not len(rows):
        raise TreegenError("there are no rows to score")
    return score_predictions(model, *predictions_to_score(model, rows), answers, costs)


def predictions_to_score(model: Model, rows: Rows) -> tuple[NDArray[Any], Floats]:
    """With the second class's probability if there are two classes, and otherwise nothing."""
    if len(model.classes or ()) != 2:
        return model.predict(rows), np.empty(0)
    raw = model.predict_raw(rows)
    return evaluate.predictions(model, raw), evaluate.outputs(model, raw)[:, 1]


def score_predictions(
    model: Model,
    predicted: NDArray[Any],
    leanings: Floats,
    answers: NDArray[Any],
    costs: Costs | None = None,
) -> Scores:
    if model.classes is None:
        return _score_values(predicted, np.asarray(answers, np.float64))
    true = np.asarray(answers).tolist()
    scores = _score_labels(model.classes, predicted.tolist(), true)
    if costs is not None or model.costs:
        scores = replace(scores, cost=_cost(scores, model.costs if costs is None else costs))
    if len(leanings):
        first, second = (leanings[[each == label for each in true]] for label in model.classes)
        scores = replace(scores, auc=_auc(first, second))
    return scores


def _cost(scores: Scores, costs: Costs) -> float:
    labels = scores.labels or ()
    return math.fsum(
        count * costs.get((truth, said), float(truth != said))
        for truth, counts in zip(labels, scores.confusion or (), strict=True)
        for said, count in zip(labels, counts, strict=False)
    )


def _auc(first: Floats, second: Floats) -> float | None:
    """How often a row of the second class outscores one of the first. A tie counts a half."""
    if not (len(first) and len(second)):
        return None
    ascending = np.sort(first)
    below, up_to = np.searchsorted(ascending, second), np.searchsorted(ascending, second, "right")
    return int((below + up_to).sum()) / (2 * len(first) * len(second))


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

    def right_of(totals: NDArray[np.int64]) -> dict[Label, float | None]:
        counts = zip(classes, confusion.diagonal().tolist(), totals.tolist(), strict=False)
        return {label: right / total if total else None for label, right, total in counts}

    return Scores(
        len(true),
        precision=right_of(confusion.sum(axis=0)),
        recall=right_of(confusion.sum(axis=1)),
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
