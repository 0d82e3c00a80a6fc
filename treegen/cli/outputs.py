"""The options and the last step of every command that writes a model."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import click

from treegen.cli.options import FILE, Function, force_option, stacked, take
from treegen.cli.reading import READING_OPTIONS
from treegen.exporters.registry import RUN_OPTIONS, TARGETS, target_of
from treegen.exporters.target import Option, Rendered
from treegen.exporting import Outputs, options_for, render_all
from treegen.ir import Model
from treegen.ir.floats import Floats
from treegen.overwriting import copy_note

_TARGET_OPTIONS: dict[str, dict[Option, str]] = {}  # by name: each variant, with its first suffix
for _target in TARGETS.values():
    for _option in _target.options:
        _TARGET_OPTIONS.setdefault(_option.name, {}).setdefault(_option, _target.suffix)


run_options = stacked(*(click.option(f"--{x.name}", help=x.help) for x in RUN_OPTIONS.values()))


def export_option_names(*, without: Collection[str] = ()) -> list[str]:
    return [name for name in (*_TARGET_OPTIONS, "simplify") if name not in without]


def output_options(*, without: Collection[str] = ()) -> Callable[[Function], Function]:
    """`without` names the targets' options that mean something else in this command."""
    return stacked(
        click.option(
            "-o",
            "--output",
            "paths",
            type=FILE,
            multiple=True,
            help=f"A file to write; repeatable. The suffix picks the format: {' '.join(TARGETS)}",
        ),
        force_option,
        click.option(
            "--verify", is_flag=True, help="Run each export first; write only if all agree."
        ),
        *(_flag(name) for name in _TARGET_OPTIONS if name not in without),
        click.option(
            "--simplify", is_flag=True, help="Drop dead branches and merge equal siblings."
        ),
    )


def _flag(name: str) -> Callable[[Function], Function]:
    """One flag serves all the targets that have an option of this name."""
    variants = _TARGET_OPTIONS[name]
    first, *others = variants
    described = (f"In {suffix}: {option.help}" for option, suffix in variants.items())
    choices = list(dict.fromkeys(choice for option in variants for choice in option.choices))
    return click.option(
        f"--{name.replace('_', '-')}",
        type=click.Choice(choices) if choices else first.kind,
        is_flag=first.kind is bool or None,
        multiple=first.is_repeatable,
        help=" ".join(described) if others else first.help,
    )


def rows_from(model: Model, data: Path | None, options: dict[str, Any]) -> Floats | None:
    """The rows of `--data`, read as the reading options say."""
    reading = take(options, READING_OPTIONS)
    if data is None:
        if reading:
            raise click.UsageError(f"--{next(iter(reading)).replace('_', '-')} needs --data")
        return None
    from treegen.tables.scoring import read_rows

    return read_rows(model, data, tested_only=True, **reading).rows.astype(float)


def check_outputs(outputs: Outputs, options: Mapping[str, Any], *, verify: bool) -> None:
    """Refuse a bad request before the long work starts."""
    if outputs.paths or options or verify:
        outputs.check(options)


def write_outputs(
    model: Model,
    outputs: Outputs,
    options: Mapping[str, Any],
    *,
    verify: bool,
    rows: Floats | None = None,
    **running: Any,
) -> None:
    """Write the files. `rows` are the user's own, for the check and for lossy options."""
    if not outputs.paths:
        return
    rendered = render_all(model, outputs.paths, options)
    if verify:
        _verify_contents(model, rendered, rows, **running)
    copies = outputs.write(model, rendered)
    for path, each in rendered.items():
        click.echo(f"wrote {path}")
        if path in copies:
            click.echo(f"  {copy_note(copies[path])}")
        for note in (*each.notes, *_notes_on_rows(model, path, options, rows)):
            click.echo(f"  {note}")


def _notes_on_rows(
    model: Model, path: Path, options: Mapping[str, Any], rows: Floats | None
) -> list[str]:
    notes = target_of(path).notes_on_rows
    return [] if rows is None or notes is None else notes(model, rows, **options_for(path, options))


def _verify_contents(
    model: Model, rendered: Mapping[Path, Rendered], rows: Floats | None, **running: Any
) -> None:
    from treegen.verification.verify import Trial

    contents = {
        str(path): (path.name, each.content)
        for path, each in rendered.items()
        if target_of(path).run
    }
    if not contents:
        raise click.UsageError("--verify has nothing to run: a picture makes no predictions")
    report = Trial(model, rows, **running).report_on_contents(contents)
    click.echo(report)
    if not report.ok:
        click.echo("Nothing was written, because not every file was shown to agree.", err=True)
        click.get_current_context().exit(1)
