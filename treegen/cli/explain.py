"""`treegen explain`."""

from pathlib import Path
from typing import Any

import click

from treegen.cli.models import model_options, training_data_option
from treegen.cli.options import FILE, take
from treegen.cli.reading import READING_OPTIONS, reading_options
from treegen.cli.streams import while_read


@click.command("explain")
@click.argument("model", type=FILE)
@click.argument("data", type=FILE)
@click.option("--row", type=int, metavar="N", help="Only this row; the first is 0.")
@reading_options
@training_data_option
@model_options("model")
def command(model: Path, data: Path, **options: Any) -> None:
    """Show the tests that each row met, with values and line numbers."""
    from treegen.analysis.explain import explanations

    given = take(options, ["row", *READING_OPTIONS])
    for count, explanation in enumerate(while_read(explanations(model, data, **given))):
        click.echo(f"\n{explanation}" if count else explanation)
