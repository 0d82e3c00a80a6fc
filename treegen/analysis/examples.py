"""A row that a person would choose to stand for a region."""

import math

from treegen.ir import Model
from treegen.ir.boxes import Box, Span, values_in
from treegen.ir.features import UNSEEN_CODE
from treegen.ir.floats import Precision, next_above, round_nearest


def example_row(model: Model, box: Box) -> list[float]:
    """Round numbers and known categories, wherever the box has any."""
    row = []
    for number, feature in enumerate(model.features):
        values = values_in(model.features, box, number)
        if isinstance(values, Span):
            row.append(_round_number(values, model.precision) if values.has_numbers else math.nan)
        elif values.bits:
            row.append(float(feature.codes[values.positions[0]]))
        else:
            row.append(UNSEEN_CODE if values.unseen else math.nan)
    return row


def _round_number(span: Span, precision: Precision) -> float:
    low = -math.inf if span.above is None else span.above
    if math.isfinite(low) and math.isfinite(span.upto):
        aim = low / 2 + span.upto / 2
    elif math.isfinite(low):
        aim = low + 0.6
    else:
        aim = span.upto - 0.4 if math.isfinite(span.upto) else 0.0
    for candidate in (round(aim, digits) + 0.0 for digits in range(18)):
        if low < float(round_nearest(candidate, precision)) <= span.upto:
            return candidate
    return span.upto if span.upto < math.inf else float(next_above(low, precision))
