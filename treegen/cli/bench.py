"""`treegen bench`."""

from pathlib import Path
from typing import Any

import click

import treegen
from treegen.cli.models import model_options, training_data_option
from treegen.cli.options import FILE, take
from treegen.cli.reading import READING_OPTIONS, reading_options
from treegen.exporters.cpp import STYLES

_QUICK_NODES = 20_000  # past this, nested branches keep a compiler busy for minutes
_MADE_UP_CELLS = 5_000_000
_MADE_UP_ROWS = 20_000
_LINE = "{:<9}{:>15}{:>13}{:>11}{:>13}"


@click.command("bench")
@click.argument("model_path", metavar="MODEL", type=FILE)
@click.argument("data", type=FILE, required=False)
@click.option(
    "--style",
    "styles",
    type=click.Choice(STYLES),
    multiple=True,
    help="A style to time; repeatable.  [default: all that build quickly]",
)
@reading_options
@training_data_option
@model_options("model_path")
def command(model_path: Path, data: Path | None, styles: tuple[str, ...], **options: Any) -> None:
    """Time the C++ styles on this machine, on one thread.

    Without DATA, rows are made up from the model's thresholds and categories.
    """
    from treegen.exporters.cpp.timing import made_up_rows, time_style
    from treegen.tables.scoring import read_rows

    model = treegen.load(model_path)
    reading = take(options, READING_OPTIONS)
    if data is not None:
        rows = read_rows(model, data, tested_only=True, **reading).rows
    elif reading:
        raise click.UsageError("the options for reading a table need DATA")
    else:
        rows = made_up_rows(model, min(_MADE_UP_ROWS, _MADE_UP_CELLS // len(model.features)))
    if not len(rows):
        raise treegen.TreegenError(f"{data}: there are no rows to time")

    expected = model.predict_raw(rows)
    is_large = sum(map(len, model.trees)) > _QUICK_NODES
    click.echo(f"{len(rows):,} {'rows' if data else 'made-up rows'}, one thread")
    click.echo(_LINE.format("style", "batch, ns/row", "one row, ns", "build, s", "source, kB"))
    fast_first = sorted(STYLES, key=lambda style: style != "fast")
    quick = [style for style in fast_first if not (is_large and style == "branches")]
    for style in styles or quick:
        timing = time_style(model, style, rows, expected)
        figures = timing.batch_ns, timing.single_ns, timing.build_seconds, timing.source_bytes / 1e3
        click.echo(_LINE.format(style, *(f"{figure:,.1f}" for figure in figures)))
    if is_large and not styles:
        click.echo("branches would be slow to build; --style branches times it all the same")
