"""`treegen train`."""

from pathlib import Path
from typing import Any

import click

from treegen.cli.options import FILE, cost_option, stacked, take
from treegen.cli.outputs import (
    check_outputs,
    export_option_names,
    output_options,
    run_options,
    write_outputs,
)
from treegen.cli.reading import reading_options, typing_options
from treegen.exporters.registry import RUN_OPTIONS
from treegen.exporting import Outputs
from treegen.ir import Model
from treegen.learn.options import ALGORITHMS, BINNINGS, CRITERIA, IMPUTATIONS, PRUNINGS
from treegen.limits import PROOF_SECONDS

_MOST_LEAVES_SHOWN = 30


def _number_or_text(_: click.Context, __: click.Parameter, text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text


def _class_weights(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> Any:
    if texts in ((), ("balanced",)):
        return texts[0] if texts else None
    try:
        return {label: float(weight) for label, weight in (text.rsplit("=", 1) for text in texts)}
    except ValueError:
        raise click.BadParameter("write `balanced`, or LABEL=WEIGHT once for each class") from None


def _choice(choices: tuple[str, ...]) -> click.Choice[str]:
    return click.Choice(choices, case_sensitive=False)


_method_options = stacked(
    click.option("--algorithm", type=_choice(ALGORITHMS), help="[default: cart]"),
    click.option(
        "--criterion",
        type=_choice(CRITERIA),
        help="[default: entropy for id3, gain-ratio for c4.5, gini or variance for cart]",
    ),
    click.option("--bins", type=int, metavar="N", help="First cut each number into N bins."),
    click.option("--binning", type=_choice(BINNINGS), help="Of equal what.  [default: width]"),
    click.option(
        "--impute",
        type=_choice(IMPUTATIONS),
        is_flag=False,
        flag_value="mean",
        help="Treat a missing number as its column's mean (the default) or mode, and a missing "
        "category as its mode.",
    ),
    click.option(
        "--unseen-label",
        metavar="LABEL",
        help="The answer for a category that a node never saw.  [default: the node's majority]",
    ),
    click.option(
        "--class-weight",
        multiple=True,
        callback=_class_weights,
        metavar="balanced|LABEL=W",
        help="Multiply the weight of a class's rows; repeatable.",
    ),
    cost_option,
    click.option(
        "--start",
        type=FILE,
        help="A tree whose tests and decisions stay. Training grows below its leaves with weights.",
    ),
)

_size_options = stacked(
    click.option("--max-depth", type=int, metavar="N", help="The most splits on a path."),
    click.option(
        "--max-leaves", type=int, metavar="N", help="Grow the best splits first, up to N."
    ),
    click.option(
        "--min-samples-split", type=int, metavar="N", help="The fewest rows to split.  [default: 2]"
    ),
    click.option(
        "--min-samples-leaf",
        type=int,
        metavar="N",
        help="The fewest rows in a branch; for c4.5, in two of them.  [default: 1; c4.5: 2]",
    ),
    click.option(
        "--min-weight-fraction-leaf",
        type=float,
        metavar="SHARE",
        help="The same, as a share of all the rows' weight.",
    ),
    click.option("--min-gain", type=float, metavar="X", help="The least gain worth a split."),
    click.option(
        "--prune", type=_choice(PRUNINGS), help="[default: error-based for c4.5, otherwise none]"
    ),
    click.option(
        "--confidence",
        type=float,
        metavar="X",
        help="For error-based pruning; lower prunes more.  [default: 0.25]",
    ),
    click.option(
        "--ccp-alpha",
        callback=_number_or_text,
        metavar="X|cv",
        help="For cost-complexity pruning: a leaf's cost, or cv to choose it.  [default: cv]",
    ),
    click.option(
        "--validation",
        callback=_number_or_text,
        metavar="FILE|SHARE",
        help="For reduced-error pruning: a table, or a share of the rows.  [default: a third]",
    ),
)

_evaluation_options = stacked(
    click.option(
        "--test-size", type=float, metavar="SHARE", help="Train without these rows, and score them."
    ),
    click.option("--cv", type=int, metavar="K", help="Also score by K-fold cross-validation."),
    click.option("--seed", type=int, metavar="N", help="For setting rows aside.  [default: 0]"),
    click.option("--threads", type=int, metavar="N", help="[default: one for each core]"),
    click.option("--trace", is_flag=True, help="Print each node's candidates, with their gains."),
)


@click.command("train")
@click.argument("data", type=FILE)
@typing_options
@_method_options
@_size_options
@_evaluation_options
@output_options(without=["max_depth"])
@run_options
@reading_options
def command(data: Path, paths: tuple[Path, ...], force: bool, verify: bool, **options: Any) -> None:
    """Learn a tree from a table with CART, C4.5 or ID3."""
    export_options = take(options, export_option_names(without=["max_depth"]))
    running = take(options, RUN_OPTIONS)
    tables = [Path(each) for each in (data, options["validation"]) if isinstance(each, str | Path)]
    outputs = Outputs(paths, force, options["start"], tables, is_learned=True)
    check_outputs(outputs, export_options, verify=verify)
    from treegen.learn.training import input_rows, run_training

    model, report, dataset = run_training(data, take(options, list(options)))
    click.echo(f"{report}\n")
    rows = input_rows(model, dataset) if verify or "scores" in export_options else None
    write_outputs(model, outputs, export_options, verify=verify, rows=rows, **running)
    if not paths:
        _show_unsaved(model)


def _show_unsaved(model: Model) -> None:
    from treegen.exporters.text.file import render

    if len(model.trees[0].leaves) <= _MOST_LEAVES_SHOWN:
        text = render(model).content.decode()
        click.echo(text[text.index("\ntree:") + 1 :])
    for requirement in model.requirements:
        from treegen.proofs.proving import decide

        click.echo(decide(model, requirement, PROOF_SECONDS))
    click.echo("Nothing was saved: add -o model.tree, or a file of another format.")
