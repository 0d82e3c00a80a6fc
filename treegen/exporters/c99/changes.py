"""What a header would change on a user's own rows, worked out without a compiler."""

import numpy as np

from treegen.exporters.c99.plan import choose_scoring
from treegen.exporters.input_types import InputType, find_input_type
from treegen.ir import Model, evaluate
from treegen.ir.floats import Floats, format_number
from treegen.ir.transforms import as_shipped
from treegen.lower.notation import name_text


def notes_on_rows(
    model: Model,
    rows: Floats,
    *,
    name: str = "model",
    input_type: str | None = None,
    scores: str | None = None,
) -> list[str]:
    """For the export command: values that the input type cannot hold, and answers that change."""
    model = as_shipped(model)
    inputs = find_input_type(model, input_type)
    notes = _notes_on_inputs(model, rows, inputs)
    is_suspect = bool(notes) or scores == "int"
    found = header_answers(model, inputs.narrowed(model, rows), lossy=scores == "int")
    raw = model.predict_raw(rows)
    if model.classes is None:
        change = np.abs(found - evaluate.outputs(model, raw)).max(initial=0)
        summary = f"on your {len(rows):,} rows, the largest change of a value is {change:.3g}"
    else:
        change = np.count_nonzero(found != evaluate.class_positions(model, raw))
        summary = f"{change:,} of {len(rows):,} labels change on your data"
    if change and not is_suspect:
        notes.append("rounding to float32 moves some rows across a threshold; float64 would not")
    return [*notes, summary] if change or is_suspect else []


def header_answers(model: Model, rows: Floats, *, lossy: bool) -> np.ndarray:
    """What `predict` gives for rows of its input type: class positions, or [rows, values]."""
    scoring = choose_scoring(model, lossy=lossy)
    reached = model.apply(rows)
    points = scoring.points if lossy else None
    if model.classes is None:
        if points:
            return evaluate.outputs(model, points.sums(model, reached) * points.worth)
        return evaluate.outputs(model, evaluate.raw_scores(model, reached))
    if points and not scoring.exact_labels:
        return points.class_positions(points.sums(model, reached))
    return evaluate.class_positions(model, evaluate.raw_scores(model, reached))


def _notes_on_inputs(model: Model, rows: Floats, inputs: InputType) -> list[str]:
    if inputs.precision:
        return []
    used = list(model.used_features)
    is_number = [model.features[column].categories is None for column in used]
    unfit = np.argwhere(np.where(is_number, ~inputs.holds(rows[:, used]), np.isnan(rows[:, used])))
    if not len(unfit):
        return []
    row, feature = unfit[0, 0], used[unfit[0, 1]]
    value = "missing" if np.isnan(rows[row, feature]) else format_number(rows[row, feature])
    low, high = inputs.limits
    return [
        f"your data does not fit {inputs.name}: {len(unfit):,} values are not whole numbers from "
        f"{low} to {high} (in row {row + 1}, {name_text(model.columns[feature].name)} is {value})",
        "they count here as the nearest that fits, or 0 if missing; "
        "scale the data to whole numbers before training",
    ]
