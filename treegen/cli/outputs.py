"""The options and the last step of every command that writes a model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from treegen.cli.options import FILE, stacked, take
from treegen.cli.reading import READING_OPTIONS
from treegen.ir import Model
from treegen.ir.floats import Floats

if TYPE_CHECKING:
    from treegen.exporters.rendering import Rendered

EXPORT_OPTIONS = ("name", "style", "input_type", "scores", "onnx_opset", "onnx_leaves", "simplify")

output_options = stacked(
    click.option(
        "-o",
        "--output",
        "outputs",
        type=FILE,
        multiple=True,
        help="A file to write; repeatable. The suffix picks the format: "
        ".tree .hpp .cpp .h .py .onnx .dot .svg",
    ),
    click.option("--verify", is_flag=True, help="Run each export first; write only if all agree."),
    click.option("--name", help="The namespace or prefix in the code.  [default: the file's stem]"),
    click.option(
        "--style",
        type=click.Choice(["nodes", "branches", "fast"]),
        help="The form of the C++.  [default: nodes for one tree, fast for several]",
    ),
    click.option(
        "--input-type",
        type=click.Choice(["float32", "float64", "int8", "uint8", "int16", "uint16", "int32"]),
        metavar="TYPE",
        help="The inputs' type in .h and .onnx: float32 or float64; in .h also int8, uint8, "
        "int16, uint16 or int32.",
    ),
    click.option(
        "--scores",
        type=click.Choice(["float64", "float32", "int"]),
        help="Add scores as float32 (.onnx) or int (.h). Both are lossy and state their bound.",
    ),
    click.option("--onnx-opset", type=int, metavar="3|5", help="Of ai.onnx.ml.  [default: 3]"),
    click.option("--onnx-leaves", is_flag=True, help="Add the ONNX outputs `leaves` and `raw`."),
    click.option("--simplify", is_flag=True, help="Drop dead branches and merge equal siblings."),
)


def rows_from(model: Model, data: Path | None, options: dict[str, Any]) -> Floats | None:
    """The rows of `--data`, read as the reading options say."""
    reading = take(options, READING_OPTIONS)
    if data is None:
        if reading:
            raise click.UsageError(f"--{next(iter(reading)).replace('_', '-')} needs --data")
        return None
    from treegen.tables.scoring import read_rows

    return read_rows(model, data, **reading).rows.astype(float)


def check_outputs(outputs: Sequence[Path], options: Mapping[str, Any], *, verify: bool) -> None:
    """Refuse a bad request before the long work starts."""
    from treegen.exporters.targets import check_request

    if outputs or options or verify:
        check_request(outputs, options)


def write_outputs(
    model: Model,
    outputs: Sequence[Path],
    options: Mapping[str, Any],
    *,
    verify: bool,
    rows: Floats | None = None,
) -> None:
    """Write the files. `rows` are the user's own, for the check and for lossy options."""
    from treegen.exporters.targets import render_all
    from treegen.files import write_files

    if not outputs:
        return
    rendered = render_all(model, outputs, options)
    if verify:
        _verify_drafts(model, rendered, rows)
    write_files({path: each.content for path, each in rendered.items()})
    for path, each in rendered.items():
        click.echo(f"wrote {path}")
        for note in (*each.notes, *_notes_on_rows(model, path, options, rows)):
            click.echo(f"  {note}")


def _notes_on_rows(
    model: Model, path: Path, options: Mapping[str, Any], rows: Floats | None
) -> list[str]:
    from treegen.exporters.c99.changes import notes_on_rows

    if rows is None or path.suffix.lower() != ".h":
        return []
    chosen = {option: options.get(option) for option in ("input_type", "scores")}
    return notes_on_rows(model, rows, **chosen)


def _verify_drafts(model: Model, rendered: Mapping[Path, "Rendered"], rows: Floats | None) -> None:
    from treegen.verification.verify import RUNNERS, Trial

    drafts = {
        str(path): (path.name, each.content)
        for path, each in rendered.items()
        if path.suffix.lower() in RUNNERS
    }
    if not drafts:
        raise click.UsageError("--verify has nothing to run: a picture makes no predictions")
    report = Trial(model, rows).report_on_drafts(drafts)
    click.echo(report)
    if not report.ok:
        click.echo("Nothing was written, because not every file was shown to agree.", err=True)
        click.get_current_context().exit(1)
