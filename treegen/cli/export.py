"""`treegen export`."""

from pathlib import Path
from typing import Any

import click

import treegen
from treegen.cli.models import model_options
from treegen.cli.options import FILE, seconds_option, take
from treegen.cli.outputs import (
    check_outputs,
    export_option_names,
    output_options,
    rows_from,
    run_options,
    write_outputs,
)
from treegen.cli.reading import reading_options
from treegen.exporters.registry import RUN_OPTIONS, target_of
from treegen.exporting import Outputs


@click.command("export")
@click.argument("model", type=FILE)
@output_options()
@click.option(
    "--data", type=FILE, help="A table of your own rows, to name categories and check the files."
)
@seconds_option
@run_options
@reading_options
@model_options("model")
def command(
    model: Path,
    paths: tuple[Path, ...],
    force: bool,
    verify: bool,
    data: Path | None,
    seconds: float,
    **options: Any,
) -> None:
    """Write a model as source code, SQL, ONNX, text, a page or a picture."""
    export_options = take(options, export_option_names())
    if not paths:
        raise click.UsageError("name at least one file to write, with -o")
    outputs = Outputs(paths, force, Path(model), [data] if data else [], seconds=seconds)
    check_outputs(outputs, export_options, verify=verify)
    # Your own rows turn the check on, wherever there is a file to run.
    can_run = any(target_of(path).run for path in paths)
    verify = verify or (data is not None and can_run)
    loaded = treegen.load(model)
    rows = rows_from(loaded, data, options)
    write_outputs(
        loaded, outputs, export_options, verify=verify, rows=rows, **take(options, RUN_OPTIONS)
    )
