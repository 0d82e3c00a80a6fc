"""A table -> the numeric rows of a model."""

from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import NDArray

from treegen.ir import Model, TreegenError
from treegen.ir.rows import Rows, encode_rows
from treegen.tables.training import read_frame


@dataclass(frozen=True, eq=False)
class Cases:
    rows: Rows
    answers: NDArray[Any] | None


def read_rows(
    model: Model,
    source: Any,
    *,
    answers: Literal["no", "optional", "required"] = "no",
    **reading: Any,
) -> Cases:
    frame = read_frame(source)
    present = model.targets[0] in frame
    if answers == "required" and not present:
        raise TreegenError(f"the data has no column {model.targets[0]!r}")
    truth = frame[model.targets[0]].to_numpy() if present and answers != "no" else None
    return Cases(encode_rows(model.features, frame), truth)
