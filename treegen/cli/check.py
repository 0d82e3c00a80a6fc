"""`treegen check`."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

import treegen
from treegen.cli.models import model_options
from treegen.cli.options import FILE, seconds_option, take
from treegen.cli.reading import READING_OPTIONS, reading_options


@click.command("check")
@click.argument("models", metavar="MODEL...", type=FILE, nargs=-1, required=True)
@click.option("--data", type=FILE, help="A table: also warn of leaves that no row reaches.")
@click.option("--strict", is_flag=True, help="Exit with status 1 if there is a warning.")
@seconds_option
@reading_options
@model_options("models")
def command(models: tuple[Path, ...], data: Path | None, strict: bool, **options: Any) -> None:
    """Report a model's errors, prove its requirements, and warn of doubtful rules."""
    reading = take(options, ["seconds", *READING_OPTIONS])
    status = 0
    for model in models:
        try:
            problems = treegen.check(model, data, **reading)
        except treegen.TreegenError as error:
            click.echo(error, err=True)
            status = 2
            continue
        for problem in problems:
            click.echo(problem, err=True)
        if not problems:
            click.echo(f"{model}: ok")
            continue
        counts = Counter(problem.severity for problem in problems)
        summary = ", ".join(f"{n} {severity}{'s' * (n > 1)}" for severity, n in counts.items())
        click.echo(f"{model}: {summary}")
        status = max(status, 2 if counts["error"] else int(strict and "warning" in counts))
    click.get_current_context().exit(status)
