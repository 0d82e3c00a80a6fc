"""Holding one outcome against the reference evaluator."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.exporters.running import Outcome
from treegen.ir import Link, Model, evaluate
from treegen.ir.floats import Bools, Floats, Ints
from treegen.runtime.agreement import is_within, possible_classes, rounding_error, tie_band
from treegen.toolchain import DidNotRun


class Mismatch(NamedTuple):
    what: str
    rows: Bools
    expected: NDArray[Any]
    found: NDArray[Any]


def mismatches(model: Model, outcome: Outcome, leaves: Ints | None = None) -> list[Mismatch]:
    """Each kind of answer that is wrong on some row. `leaves` saves walking the rows again."""
    leaves = evaluate.leaves(model, outcome.rows) if leaves is None else leaves
    raw = evaluate.raw_scores(model, leaves)
    outputs = evaluate.outputs(model, raw)
    is_exact = isinstance(model.output, Link) and model.output.name == "identity"
    rounding = 0.0 if is_exact else rounding_error(outputs)
    numbers: list[tuple[str, NDArray[Any], NDArray[Any] | None, Any]] = [
        ("leaves", leaves, outcome.leaves, 0),
        ("raw scores", raw, outcome.raw, outcome.error_bound),
        ("outputs", outputs, outcome.outputs, outcome.error_bound + rounding),
    ]
    compared = [
        Mismatch(what, _further_than(allowed, what, expected, found), expected, found)
        for what, expected, found, allowed in numbers
        if found is not None
    ]
    if outcome.labels is not None:
        compared.insert(0, _labels(model, outcome, raw))
    if not compared:
        raise DidNotRun(f"{outcome.call} gave no answers")
    return [each for each in compared if each.rows.any()]


def _further_than(allowed: Any, what: str, expected: NDArray[Any], found: NDArray[Any]) -> Bools:
    if found.shape != expected.shape:
        raise DidNotRun(f"its {what} have the shape {found.shape}, not {expected.shape}")
    return np.asarray(~is_within(allowed, expected, found).all(axis=1))


def _labels(model: Model, outcome: Outcome, raw: Floats) -> Mismatch:
    found = np.array(outcome.labels, object)
    if model.classes is None or found.shape != (len(raw),):
        raise DidNotRun(f"{outcome.call} did not give one of the model's classes for each row")
    # With its type, because True == 1.
    position_of = {(type(label), label): n for n, label in enumerate(model.classes)}
    positions = np.array([position_of.get((type(label), label), -1) for label in found], np.intp)
    possible = possible_classes(model, raw, outcome.error_bound, tie_band(model))
    wrong = (positions < 0) | ~possible[np.arange(len(raw)), positions]
    expected = np.array(model.classes, object)[evaluate.class_positions(model, raw)]
    return Mismatch("label", wrong, expected, found)
