"""`treegen refit`."""

from pathlib import Path
from typing import Any

import click

import treegen
from treegen.cli.models import model_options, training_data_option
from treegen.cli.options import FILE, force_option, seconds_option, take
from treegen.cli.reading import READING_OPTIONS, reading_options


@click.command("refit")
@click.argument("model", type=FILE)
@click.argument("data", type=FILE)
@click.option("-o", "--output", type=FILE, help="The .tree file to write.  [default: MODEL itself]")
@click.option(
    "--target", metavar="COL", help="The true labels or values.  [default: the model's target]"
)
@click.option("--weight", metavar="COL", help="The column that holds each row's weight.")
@force_option
@seconds_option
@reading_options
@training_data_option
@model_options("model")
def command(model: Path, data: Path, **options: Any) -> None:
    """Recompute the leaves' weights and values from data.

    Comments and structure stay. So does a leaf written without weights, which is a decision.
    """
    given = take(options, ["output", "target", "weight", "force", "seconds", *READING_OPTIONS])
    click.echo(treegen.refit(model, data, **given))
