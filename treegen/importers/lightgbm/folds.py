"""The `CVBooster` of `lightgbm.cv`, as the mean of its folds' predictions."""

from dataclasses import replace
from typing import Any

import numpy as np

from treegen.importers.imported import Imported, not_fitted
from treegen.importers.lightgbm.models import as_given, import_object
from treegen.importers.sample import Sample
from treegen.importers.self_check import Answers
from treegen.importers.wrappers.panel import Member, Panel, numbered
from treegen.ir.floats import Floats


def import_folds(source: Any, sample: Sample | None) -> Imported:
    if not source.boosters:
        raise not_fitted()
    folds = [
        Member(name, booster, import_object(booster, sample))
        for name, booster in numbered("fold", source.boosters)
    ]
    panel, first = Panel(folds), folds[0].imported
    values = panel.means([panel.values(n) for n in range(len(folds))])
    classes = first.model.classes
    whole = panel.regression(values) if classes is None else panel.classifier(classes, values)
    return replace(whole, named_columns=first.named_columns, rounds_integers=first.rounds_integers)


def ask(source: Any, imported: Imported, rows: Floats) -> Answers:
    data, model = as_given(imported, rows), imported.model
    raw = np.column_stack(source.predict(data, raw_score=True)) / model.divisors
    mean = np.mean(source.predict(data), axis=0)
    is_binary = model.classes is not None and mean.ndim == 1
    return Answers(rows, None, raw, np.c_[1 - mean, mean] if is_binary else mean, None)
