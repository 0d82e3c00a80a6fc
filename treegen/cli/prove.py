"""`treegen prove`."""

from pathlib import Path
from typing import Any

import click

import treegen
from treegen.cli.models import model_options, training_data_option
from treegen.cli.options import FILE, seconds_option


@click.command("prove")
@click.argument("model", type=FILE)
@click.option("--when", metavar="COND", help="Only the rows that meet this condition.")
@click.option("--then", metavar="COND", help="A claim on the label, a probability or a value.")
@click.option("--increasing", metavar="F", help="Claim that the output never falls as F grows.")
@click.option("--decreasing", metavar="F", help="Claim that the output never rises as F grows.")
@seconds_option
@training_data_option
@model_options("model")
def command(model: Path, **options: Any) -> None:
    """Prove a claim for every input, or show a row that breaks it.

    The exit status is 0 only if it is proven.
    """
    if sum(options[name] is not None for name in ("then", "increasing", "decreasing")) != 1:
        raise click.UsageError("give one of --then, --increasing and --decreasing")
    proof = treegen.prove(model, **options)
    click.echo(proof)
    click.get_current_context().exit(0 if proof else 1)
