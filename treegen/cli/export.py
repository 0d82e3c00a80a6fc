"""`treegen export`."""

from pathlib import Path
from typing import Any

import click

import treegen
from treegen.cli.options import FILE, take
from treegen.cli.outputs import EXPORT_OPTIONS, check_outputs, output_options, write_outputs


@click.command("export")
@click.argument("model", type=FILE)
@output_options
@click.option("--max-depth", type=click.IntRange(0), help="Levels to draw in a picture.")
def command(model: Path, outputs: tuple[Path, ...], verify: bool, **options: Any) -> None:
    """Write a model as C++, C, Python, ONNX, text or a picture."""
    export_options = take(options, [*EXPORT_OPTIONS, "max_depth"])
    if not outputs:
        raise click.UsageError("name at least one file to write, with -o")
    check_outputs(outputs, export_options, verify=verify)
    write_outputs(treegen.load(model), outputs, export_options, verify=verify)
