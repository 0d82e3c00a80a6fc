"""Reads a `.tree` file back and evaluates it."""

from pathlib import Path

from treegen.dsl.reader import read_model
from treegen.ir import Model, evaluate
from treegen.ir.floats import Floats
from treegen.verification.outcome import DidNotRun, Outcome


def run(model: Model, path: Path, rows: Floats) -> list[Outcome]:
    read = read_model(path)
    if read.features != model.features:
        raise DidNotRun("it declares other features; `treegen diff` compares such models")
    leaves = evaluate.leaves(read, rows)
    raw = evaluate.raw_scores(read, leaves)
    labels = None if read.classes is None else evaluate.predictions(read, raw).tolist()
    return [Outcome("load", rows, leaves, raw, evaluate.outputs(read, raw), labels)]
