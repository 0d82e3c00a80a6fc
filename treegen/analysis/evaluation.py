"""`evaluate`: a model's scores on a table."""

from typing import Any

from treegen.files import PathLike
from treegen.ir import Model
from treegen.loading import as_model
from treegen.lower.class_options import costs_among
from treegen.metrics import Scores, score
from treegen.tables.scoring import read_rows


def evaluate(
    model: Model | PathLike,
    data: Any,
    *,
    target: str | None = None,
    costs: Any = None,
    **reading: Any,
) -> Scores:
    """Score a model on a frame or a file. `target` names the target column, if not as the model.

    `costs` price the mistakes in place of the model's own, and change no prediction.
    """
    model = as_model(model)
    prices = None if costs is None else costs_among(costs, model.classes)
    cases = read_rows(model, data, answers="required", target=target, tested_only=True, **reading)
    assert cases.answers is not None
    return score(model, cases.rows, cases.answers, prices)
