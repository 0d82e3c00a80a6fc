"""The options of every command that reads a table."""

import click

from treegen.cli.options import stacked

READING_OPTIONS = (
    *("no_header", "skip_rows", "separator", "decimal", "thousands"),
    *("na", "encoding", "sheet"),
)
TYPING_OPTIONS = ("target", "task", "categorical", "ignore", "weight")

reading_options = stacked(
    click.option(
        "--no-header", is_flag=True, help="The first row is data; columns are x0, x1, ..."
    ),
    click.option(
        "--skip-rows",
        type=click.IntRange(0),
        metavar="N",
        help="The number of lines above the header.  [default: detected]",
    ),
    click.option(
        "--separator", metavar="CHAR", help="A character, `tab` or `space`.  [default: detected]"
    ),
    click.option("--decimal", metavar=".|,", help="The decimal mark.  [default: detected]"),
    click.option("--thousands", metavar="CHAR", help="The mark that groups digits, if any."),
    click.option(
        "--na",
        multiple=True,
        metavar="TEXT",
        help="What stands for a missing value, beside an empty cell; repeatable.  [default: ?, NA]",
    ),
    click.option("--encoding", metavar="NAME", help="Of a text file.  [default: utf-8]"),
    click.option("--sheet", metavar="NAME", help="Of a workbook.  [default: the first]"),
)

typing_options = stacked(
    click.option("--target", metavar="COL", help="The column to predict.  [default: the last]"),
    click.option(
        "--task",
        type=click.Choice(["classification", "regression"]),
        help="[default: by the target's values]",
    ),
    click.option(
        "--categorical",
        multiple=True,
        metavar="COL",
        help="Read this column as categories, whatever it holds; repeatable.",
    ),
    click.option("--ignore", multiple=True, metavar="COL", help="Leave it out; repeatable."),
    click.option("--weight", metavar="COL", help="The column that holds each row's weight."),
)
