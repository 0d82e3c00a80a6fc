"""Holding one outcome against the reference evaluator."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.exporters.running import Outcome
from treegen.ir import Link, Model, evaluate
from treegen.ir.floats import Bools, Floats, Ints
from treegen.toolchain import DidNotRun

LINK_TOLERANCE = 1e-12  # `exp` differs between C libraries in its last digit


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
    rounding = 0.0 if is_exact else LINK_TOLERANCE * np.maximum(1, np.abs(outputs))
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
    with np.errstate(invalid="ignore", over="ignore"):
        near = np.isfinite(expected) & (np.abs(found - expected) <= allowed)
    return np.asarray(~((found == expected) | near).all(axis=1))


def _labels(model: Model, outcome: Outcome, raw: Floats) -> Mismatch:
    found = np.array(outcome.labels, object)
    if model.classes is None or found.shape != (len(raw),):
        raise DidNotRun(f"{outcome.call} did not give one of the model's classes for each row")
    # With its type, because True == 1.
    position_of = {(type(label), label): n for n, label in enumerate(model.classes)}
    positions = np.array([position_of.get((type(label), label), -1) for label in found], np.intp)
    expected = evaluate.class_positions(model, raw)
    wrong = positions != expected
    if outcome.error_bound:
        # A lossy file may pick any class that its bound leaves in the running.
        scores = model.output.ranks_of(raw)
        behind = scores.max(axis=1) - scores[np.arange(len(raw)), positions]
        wrong &= (positions < 0) | (behind > 2 * outcome.error_bound)
    return Mismatch("label", wrong, np.array(model.classes, object)[expected], found)
