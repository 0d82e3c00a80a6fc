"""The options of every command that reads a table."""

import click

from treegen.cli.options import stacked

READING_OPTIONS = (
    *("no_header", "header", "skip_rows", "separator"),
    *("decimal", "na", "encoding", "sheet"),
)
TYPING_OPTIONS = ("target", "task", "categorical", "ignore", "weight")


def _split_at_commas(_context: object, _option: object, values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(part for value in values for part in value.split(","))


reading_options = stacked(
    click.option(
        "--no-header", is_flag=True, help="The first row is data. Columns are x0, x1, ..."
    ),
    click.option(
        "--header", is_flag=True, help="The first row is names, though it looks like data."
    ),
    click.option(
        "--skip-rows",
        type=click.IntRange(0),
        metavar="N",
        help="The number of lines above the table.  [default: detected]",
    ),
    click.option(
        "--separator", metavar="CHAR", help="A character, `tab` or `space`.  [default: detected]"
    ),
    click.option("--decimal", metavar=".|,", help="The decimal mark.  [default: detected]"),
    click.option(
        "--na",
        multiple=True,
        metavar="TEXT,...",
        callback=_split_at_commas,
        help="What marks a missing value, beside an empty cell.  [default: ?,NA]",
    ),
    click.option("--encoding", metavar="NAME", help="Of a text file.  [default: utf-8]"),
    click.option("--sheet", metavar="NAME", help="Of a workbook.  [default: the first table]"),
)

typing_options = stacked(
    click.option("--target", metavar="COL", help="The column to predict.  [default: the last]"),
    click.option(
        "--task",
        type=click.Choice(["classification", "regression"]),
        help="Whether the target is classes or quantities.  [default: by its values]",
    ),
    click.option(
        "--categorical",
        multiple=True,
        metavar="COL,...",
        help="Columns to read as categories, whatever they hold.",
    ),
    click.option("--ignore", multiple=True, metavar="COL,...", help="Columns to leave out."),
    click.option("--weight", metavar="COL", help="The column that holds each row's weight."),
)
