"""Writes a `.tree` file and reads it back. The writer lives beside the reader, in `dsl`."""

from pathlib import Path

from treegen.dsl.reader import read_model
from treegen.dsl.writer import write
from treegen.exporters.running import Outcome
from treegen.exporters.target import Rendered
from treegen.ir import Model, evaluate
from treegen.ir.floats import Floats
from treegen.toolchain import DidNotRun


def render(model: Model) -> Rendered:
    return Rendered(write(model))


def run(model: Model, path: Path, rows: Floats) -> list[Outcome]:
    read = read_model(path)
    if read.features != model.features:
        raise DidNotRun("it declares other features; `treegen diff` compares such models")
    leaves = evaluate.leaves(read, rows)
    raw = evaluate.raw_scores(read, leaves)
    labels = None if read.classes is None else evaluate.predictions(read, raw).tolist()
    return [Outcome("load", rows, leaves, raw, evaluate.outputs(read, raw), labels)]
