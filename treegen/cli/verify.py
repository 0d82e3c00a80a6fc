"""`treegen verify`."""

from pathlib import Path
from typing import Any

import click

import treegen
from treegen.cli.models import model_options
from treegen.cli.options import FILE, take
from treegen.cli.outputs import rows_from, run_options
from treegen.cli.reading import reading_options
from treegen.exporters.registry import RUN_OPTIONS


@click.command("verify")
@click.argument("model", type=FILE)
@click.argument("files", type=FILE, nargs=-1)
@click.option("--data", type=FILE, help="A table of your own rows, to try as well.")
@click.option("--max-rows", type=click.IntRange(1), help="How many rows to make, at most.")
@run_options
@reading_options
@model_options("model")
def command(
    model: Path, files: tuple[Path, ...], data: Path | None, max_rows: int | None, **reading: Any
) -> None:
    """Run exported files and compare them with the model.

    The rows reach every leaf and sit on and beside every threshold. Without FILES, fresh exports
    are tried of every target whose tools are installed. The exit status is 0 only if every file
    ran and agreed.
    """
    loaded = treegen.load(model)
    running = take(reading, RUN_OPTIONS)
    report = treegen.verify(
        loaded, *files, data=rows_from(loaded, data, reading), max_rows=max_rows, **running
    )
    click.echo(report)
    click.get_current_context().exit(0 if report.ok else 1)
