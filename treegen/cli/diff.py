"""`treegen diff`."""

from pathlib import Path
from typing import Any

import click

import treegen
from treegen.cli.models import model_options
from treegen.cli.options import FILE, seconds_option, take
from treegen.cli.reading import READING_OPTIONS, reading_options


@click.command("diff")
@click.argument("old", type=FILE)
@click.argument("new", type=FILE)
@click.option("--data", type=FILE, help="A table: count the rows that change, and score both.")
@click.option("--limit", type=click.IntRange(1), help="Regions to list.  [default: 200]")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@seconds_option
@reading_options
@model_options("old", "new")
def command(old: Path, new: Path, data: Path | None, as_json: bool, **options: Any) -> None:
    """Show the inputs on which two models answer differently.

    The exit status is 0 only if they are proven equivalent.
    """
    difference = treegen.diff(
        old, new, data, **take(options, ["limit", "seconds", *READING_OPTIONS])
    )
    click.echo(difference.to_json() if as_json else difference)
    click.get_current_context().exit(0 if difference.equivalent else 1)
