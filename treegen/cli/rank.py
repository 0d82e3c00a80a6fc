"""`treegen rank`."""

import math
from pathlib import Path
from typing import Any

import click

import treegen
from treegen.cli.options import FILE, take
from treegen.cli.reading import READING_OPTIONS, TYPING_OPTIONS, reading_options, typing_options
from treegen.ir.floats import format_number
from treegen.lower.notation import name_text


@click.command("rank")
@click.argument("data", type=FILE)
@typing_options
@reading_options
def command(data: Path, **options: Any) -> None:
    """List the features by how much each alone tells of the target.

    A category is measured with a branch for each value, and a number at its best threshold.
    """
    from treegen.metrics import aligned

    table = treegen.rank(data, **take(options, [*TYPING_OPTIONS, *READING_OPTIONS]))
    form = ".6g" if "conditional_variance" in table else ".3f"
    lines = [["feature", *(name.replace("_", " ") for name in table.columns)]]
    for name, *measures, threshold in table.itertuples():
        cut = "" if math.isnan(threshold) else format_number(threshold)
        lines.append([name_text(name), *(format(each, form) for each in measures), cut])
    click.echo("\n".join(aligned(lines)))
