"""What an edit did to the rows of a table."""

from collections import Counter
from typing import Any

import numpy as np

from treegen.analysis.diff_report import DataDifference, Move
from treegen.ir import Model, evaluate
from treegen.ir.floats import Floats
from treegen.lower.notation import label_text
from treegen.metrics import score
from treegen.runtime.agreement import is_within


def compare_on_data(
    old: Model, new: Model, data: Any, reading: dict[str, Any]
) -> tuple[Floats, DataDifference]:
    from treegen.tables.scoring import read_rows

    cases = read_rows(
        old, data, answers="optional", tested_only=True, also=new.used_features, **reading
    )
    rows = np.asarray(cases.rows, np.float64)
    old_raw, new_raw = old.predict_raw(rows), new.predict_raw(rows)
    before, after = _outputs_by_class(old, new, old_raw), _outputs_by_class(new, old, new_raw)
    differs = ~is_within(0, before, after)  # a formula's output may be missing in both
    moved = differs.any(axis=1)
    moves: Counter[tuple[Any, Any]] = Counter()
    relabelled = moved
    if old.classes is not None:
        labels = evaluate.predictions(old, old_raw), evaluate.predictions(new, new_raw)
        relabelled = labels[0] != labels[1]
        moves.update(zip(*(each[relabelled].tolist() for each in labels), strict=True))
    costs = new.costs or old.costs or None  # the same for both, or the totals would not compare
    old_scores, new_scores = (
        None if cases.answers is None else score(model, rows, cases.answers, costs)
        for model in (old, new)
    )
    return rows, DataDifference(
        len(rows),
        int(relabelled.sum()),
        int((moved | relabelled).sum()),
        tuple(Move(*pair, count) for pair, count in moves.most_common()),
        float(np.abs(after[differs] - before[differs]).max(initial=0)),
        old_scores,
        new_scores,
    )


def _outputs_by_class(model: Model, other: Model, raw: Floats) -> Floats:
    """The outputs, with a column for each class of either model, in one order for both."""
    outputs = evaluate.outputs(model, raw)
    if model.classes is None or other.classes is None:
        return outputs
    everyone = sorted({*model.classes, *other.classes}, key=label_text)
    column = {label: number for number, label in enumerate(everyone)}
    spread = np.zeros((len(raw), len(everyone)))
    spread[:, [column[label] for label in model.classes]] = outputs
    return spread
