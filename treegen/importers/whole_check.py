"""Holding a model against an object that tells only its predictions, such as a pipeline."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.importers.imported import Imported
from treegen.importers.intake import Intake
from treegen.importers.sample import is_stand_in
from treegen.importers.self_check import require, rows_to_check, shaped_like
from treegen.ir import Model, evaluate
from treegen.ir.floats import Floats, Precision
from treegen.runtime import agreement

_MAX_REFUSALS = 40
_TOLERANCES = {"float32": 1e-5, "float64": 1e-10}


class _Answers(NamedTuple):
    rows: Floats
    predicted: NDArray[Any]
    probabilities: NDArray[Any] | None


def check_whole(source: Any, imported: Imported) -> None:
    """Raise unless both agree on the edge rows that the object takes."""
    model = imported.model
    sum_type: Precision = "float32" if any(imported.from_xgboost) else "float64"
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # about our odd rows, not about the user's model
        for answers in _answers_by_block(source, imported, _rows_taken(imported)):
            _compare(model, answers, sum_type)


def _rows_taken(imported: Imported) -> Floats:
    """Edge rows, with an ordinary value for each that the object is known to refuse."""
    rows = rows_to_check(imported.model)
    for values, feature in zip(rows.T, imported.model.features, strict=True):
        intake = imported.intakes.get(feature.name, Intake())
        refused = np.isnan(values) & (not intake.takes_missing)
        if feature.categories is None:
            values[refused] = 0
            values[:] = intake.nearest_taken(values)
            values[:] = values.astype(np.float32) if intake.dtype == np.float32 else values
        else:
            is_unseen = feature.positions(values) == len(feature.codes)
            refused |= is_unseen & (not intake.takes_unseen)
            values[refused] = np.resize(feature.codes, np.count_nonzero(refused))
    return rows


def _answers_by_block(source: Any, imported: Imported, rows: Floats) -> list[_Answers]:
    """A row that makes the object raise has nothing to compare, but must not hide the others."""
    answered: list[_Answers] = []
    refusals: list[Exception] = []
    waiting = [rows]
    while waiting and len(refusals) < _MAX_REFUSALS:
        block = waiting.pop(0)
        try:
            answered.append(_ask(source, imported, block))
        except Exception as error:
            refusals.append(error)
            waiting += _divided(imported.model, block)
    if sum(len(each.rows) for each in answered) < len(rows) / 20:
        raise TreegenError(
            f"the import could not be checked, because the library raised {refusals[-1]!r}. "
            "check=False skips the check"
        ) from refusals[-1]
    return answered


def _divided(model: Model, rows: Floats) -> list[Floats]:
    """The rows with tamer values, if they have odd ones, and otherwise in two halves."""
    usual = np.array([each.codes[0] if each.categories else 1.0 for each in model.features])
    is_number = np.array([each.categories is None for each in model.features])
    unseen = np.column_stack(
        [each.positions(rows[:, n]) == len(each.codes) for n, each in enumerate(model.features)]
    )
    for odd in (is_number & (np.abs(rows) > 1e25), unseen & ~is_number, np.isnan(rows)):
        if odd.any():
            return [np.where(odd, usual, rows)]
    return np.array_split(rows, 2) if len(rows) > 1 else []


def _ask(source: Any, imported: Imported, rows: Floats) -> _Answers:
    import pandas as pd

    model = imported.model
    frame = pd.DataFrame(
        {
            feature.name: imported.intakes.get(feature.name, Intake()).cells(feature, values)
            for values, feature in zip(rows.T, model.features, strict=True)
        }
    )
    is_unnamed = all(is_stand_in(each.name, n) for n, each in enumerate(model.features))
    data = (
        frame.to_numpy(copy=True)
        if is_unnamed and not hasattr(source, "feature_names_in_")
        else frame
    )
    # A step with copy=False changes what it is given.
    has_probabilities = model.classes is not None and hasattr(source, "predict_proba")
    probabilities = np.asarray(source.predict_proba(data.copy())) if has_probabilities else None
    return _Answers(rows, np.asarray(source.predict(data)), probabilities)


def _compare(model: Model, answers: _Answers, sum_type: Precision) -> None:
    rows, tolerance = answers.rows, _TOLERANCES[sum_type]
    reached = model.apply(rows)
    raw = evaluate.raw_scores(model, reached)
    raw_error = agreement.summing_error(model, reached, sum_type)
    outputs = answers.predicted if model.classes is None else answers.probabilities
    if outputs is not None:
        ours = evaluate.outputs(model, raw)
        theirs = shaped_like(ours, outputs, "outputs")
        allowed = agreement.rounding_error(ours, tolerance)
        allowed += agreement.output_error(model, raw, raw_error)
        near = agreement.is_within(allowed, ours.astype(theirs.dtype), theirs)
        require(near, "outputs", ours, theirs, rows)
    if model.classes is not None:
        labels = evaluate.predictions(model, raw)[:, None]
        theirs = shaped_like(labels, answers.predicted, "labels")
        possible = agreement.possible_classes(model, raw, raw_error, tolerance)
        agree = agreement.is_possible(model, possible, theirs)
        require(agree[:, None], "labels", labels, theirs, rows)
