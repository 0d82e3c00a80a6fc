"""`treegen predict`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import treegen
from treegen.cli.models import model_options, training_data_option
from treegen.cli.options import FILE, force_option, take
from treegen.cli.reading import READING_OPTIONS, reading_options
from treegen.cli.streams import while_read


@click.command("predict")
@click.argument("model_path", metavar="MODEL", type=FILE)
@click.argument("data", type=FILE)
@click.option("--proba", is_flag=True, help="Add each class's probability.")
@click.option(
    "--reasons",
    "n_reasons",
    type=click.IntRange(1, 1000),
    metavar="K",
    help="Add each row's K strongest reasons.",
)
@click.option(
    "--id", "carry", multiple=True, metavar="COL", help="A column to carry through; repeatable."
)
@click.option("-o", "--output", type=FILE, help="Write a .csv, .xlsx or .parquet file.")
@force_option
@click.option("--compiled", is_flag=True, help="Score with native code; needs a C++ compiler.")
@reading_options
@training_data_option
@model_options("model_path")
def command(
    model_path: Path,
    data: Path,
    proba: bool,
    n_reasons: int | None,
    carry: tuple[str, ...],
    output: Path | None,
    force: bool,
    compiled: bool,
    **options: Any,
) -> None:
    """Score a table, and print CSV with the prediction first.

    DATA may be - for standard input. Its columns are found by name, in any order.
    """
    from treegen.analysis.reasons import Reasons
    from treegen.dsl.source import is_text_format
    from treegen.lower.class_options import weighting_note
    from treegen.overwriting import copy_note
    from treegen.runtime.predictor import Predictor
    from treegen.tables.scoring import stream_rows
    from treegen.tables.writing import Block, Column, csv_pieces, prediction_columns, write_table

    model = treegen.load(model_path)
    if proba and model.classes is None:
        raise treegen.TreegenError(f"{model_path}: a regression has no probabilities for --proba")
    if proba and model.class_factors:
        click.echo(f"note: {weighting_note(model)}", err=True)

    def blocks() -> Iterator[Block]:
        scorer = treegen.compile(model) if compiled else Predictor(model, may_be_serving=False)
        reasons = Reasons(model, is_text=is_text_format(model_path))
        for cases in stream_rows(model, data, carry=carry, **take(options, READING_OPTIONS)):
            columns = prediction_columns(model, scorer.predict_raw(cases.rows), proba=proba)
            columns += [Column(n, str, each) for n, each in zip(carry, cases.carried, strict=True)]
            if n_reasons:
                found = list(reasons.of(cases.rows, n_reasons))
                for rank in range(n_reasons):
                    texts = [each[rank].plain if rank < len(each) else "" for each in found]
                    columns.append(Column(f"reason_{rank + 1}", str, texts))
            yield columns

    if output is None or str(output) == "-":
        for piece in while_read(csv_pieces(blocks(), for_terminal=sys.stdout.isatty())):
            click.echo(piece, nl=False)
        return
    copy = write_table(output, blocks(), [Path(model_path), data], force=force)
    click.echo(f"wrote {output}")
    if copy is not None:
        click.echo(f"  {copy_note(copy)}")
