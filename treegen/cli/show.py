"""`treegen show`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

import treegen
from treegen.cli.models import model_options, training_data_option
from treegen.cli.options import FILE
from treegen.cli.streams import while_read

if TYPE_CHECKING:
    from treegen.exporters.picture.terminal import Line

_CLASS_COLOURS = ("yellow", "blue", "green", "magenta", "cyan", "red")


@click.command("show")
@click.argument("model_path", metavar="MODEL", type=FILE)
@click.option("--rules", is_flag=True, help="List one rule for each leaf.")
@click.option("--max-depth", type=click.IntRange(0), help="Levels to draw.")
@click.option("--tree", type=click.IntRange(0), help="Only this tree of an ensemble, from 0.")
@training_data_option
@model_options("model_path")
def command(model_path: Path, rules: bool, max_depth: int | None, tree: int | None) -> None:
    """Draw a model in the terminal, or list its rules."""
    from treegen.analysis.rules import rules_of
    from treegen.exporters.picture.sketch import let_lines, tree_title
    from treegen.exporters.picture.terminal import draw
    from treegen.exporters.summary import combination, headline
    from treegen.lower.class_options import weighting_note
    from treegen.search.regions import Search

    if rules and max_depth is not None:
        raise click.UsageError("--rules lists every leaf, so --max-depth does not apply")
    model = treegen.load(model_path)
    count = len(model.trees)
    if tree is not None and tree >= count:
        raise treegen.TreegenError(f"{model_path}: no tree {tree}; the last is {count - 1}")
    if not rules:
        click.echo(headline(model))
        if count > 1:
            click.echo(combination(model))
        for definition in let_lines(model, model.trees if tree is None else [model.trees[tree]]):
            click.echo(definition)
    if note := weighting_note(model):
        click.echo(note, err=rules)
    search = Search(model)
    for number in range(count) if tree is None else [tree]:
        if count > 1:
            click.echo(f"\n{tree_title(model, number)}")
        if rules:
            lines = map(str, rules_of(model, number, search))
        else:
            lines = map(_styled, draw(model, model.trees[number], max_depth))
        for line in while_read(lines):
            click.echo(line, color=False if os.environ.get("NO_COLOR") else None)


def _styled(line: "Line") -> str:
    position = line.class_position
    colour = None if position is None else _CLASS_COLOURS[position % len(_CLASS_COLOURS)]
    return (
        click.style(line.guides, dim=True)
        + line.test
        + click.style(line.answer, fg=colour, bold=True)
        + click.style(line.comment, dim=True)
    )
