"""What a runner reports. A runner is `run(model, path, rows) -> list[Outcome]`.

It runs the file at `path` as it is, and takes from the model only how to call it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from treegen.ir import Label
from treegen.ir.floats import Floats, Ints


class NotChecked(Exception):
    """A tool that the check needs is absent."""


class DidNotRun(Exception):
    """The file does not compile or load, crashes, or has another model's interface."""


@dataclass(frozen=True)
class Outcome:
    """The answers of one way to call a file. What that way does not give is None."""

    call: str  # such as "predict_batch(float)"
    rows: Floats  # the numeric rows as they went in: narrowed, say, to the input type
    leaves: Ints | None = None  # [rows, trees]
    raw: Floats | None = None  # [rows, scores]
    outputs: Floats | None = None  # [rows, outputs]: probabilities or values
    labels: Sequence[Label] | None = None
    error_bound: float = 0.0  # what a lossy file states: absolute, on raw scores and on outputs
