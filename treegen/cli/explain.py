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
@click.option("--routes", is_flag=True, help="Show the way through each tree of an ensemble too.")
@reading_options
@training_data_option
@model_options("model")
def command(model: Path, data: Path, routes: bool, **options: Any) -> None:
    """Show why each row got its answer: the tests that it met, or an ensemble's reasons."""
    from treegen.analysis.explain import explanations

    given = take(options, ["row", *READING_OPTIONS])
    for count, each in enumerate(while_read(explanations(model, data, all_routes=routes, **given))):
        click.echo("\n" * bool(count) + each.text(with_routes=True))
