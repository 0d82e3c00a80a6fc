"""`treegen eval`."""

from pathlib import Path
from typing import Any

import click

import treegen
from treegen.cli.models import model_options, training_data_option
from treegen.cli.options import FILE, cost_option, take
from treegen.cli.reading import READING_OPTIONS, reading_options


@click.command("eval")
@click.argument("model", type=FILE)
@click.argument("data", type=FILE)
@click.option(
    "--target", metavar="COL", help="The true labels or values.  [default: the model's target]"
)
@cost_option
@reading_options
@training_data_option
@model_options("model")
def command(model: Path, data: Path, **options: Any) -> None:
    """Score a model on rows whose answers are known.

    A classifier gets its accuracy, cost, AUC, precision, recall and a confusion matrix; a
    regression RMSE, MAE and R2.
    """
    click.echo(
        treegen.evaluate(model, data, **take(options, ["target", "costs", *READING_OPTIONS]))
    )
