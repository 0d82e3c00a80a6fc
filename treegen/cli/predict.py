"""`treegen predict`."""

import sys
from pathlib import Path
from typing import Any

import click

import treegen
from treegen.cli.models import model_options, training_data_option
from treegen.cli.options import FILE, take
from treegen.cli.reading import READING_OPTIONS, reading_options
from treegen.cli.streams import while_read


@click.command("predict")
@click.argument("model_path", metavar="MODEL", type=FILE)
@click.argument("data", type=FILE)
@click.option("--proba", is_flag=True, help="Add each class's probability.")
@click.option(
    "--id", "carry", multiple=True, metavar="COL", help="A column to carry through; repeatable."
)
@click.option("--compiled", is_flag=True, help="Score with native code; needs a C++ compiler.")
@reading_options
@training_data_option
@model_options("model_path")
def command(
    model_path: Path,
    data: Path,
    proba: bool,
    carry: tuple[str, ...],
    compiled: bool,
    **options: Any,
) -> None:
    """Score a table, and print CSV with the prediction first.

    DATA may be - for standard input. Its columns are found by name, in any order.
    """
    from treegen.lower.class_options import weighting_note
    from treegen.runtime.predictor import Predictor
    from treegen.tables.scoring import stream_rows
    from treegen.tables.writing import PredictionWriter

    model = treegen.load(model_path)
    if proba and model.classes is None:
        raise treegen.TreegenError(f"{model_path}: a regression has no probabilities for --proba")
    if proba and model.class_factors:
        click.echo(f"note: {weighting_note(model)}", err=True)
    scorer = treegen.compile(model) if compiled else Predictor(model, may_be_serving=False)
    writer = PredictionWriter(model, proba=proba, for_terminal=sys.stdout.isatty())
    # The header waits for the first rows, so that a table that is refused prints nothing.
    header = writer.header(carry)
    batches = stream_rows(model, data, carry=carry, **take(options, READING_OPTIONS))
    for cases in while_read(batches):
        lines = writer.lines(scorer.predict_raw(cases.rows), cases.carried)
        click.echo((header + lines).encode(), nl=False)  # UTF-8, whatever the locale
        header = ""
