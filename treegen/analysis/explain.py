"""Why a row got its answer: its reasons, and the tests on its way down each tree."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from treegen.analysis.reasons import Reason, Reasons
from treegen.dsl.reader import Document
from treegen.dsl.writer import leaf_texts
from treegen.errors import TreegenError
from treegen.files import PathLike
from treegen.ir import Label, Model, evaluate
from treegen.ir.conditions import tests_in
from treegen.ir.floats import Rows, format_number
from treegen.ir.lets import inputs_behind
from treegen.loading import model_and_document
from treegen.lower.notation import (
    Cell,
    cell_text,
    cells_of,
    condition_text,
    label_text,
    name_text,
    output_texts,
    row_text,
    visible,
)

_BLOCK = 1024  # rows evaluated at once
_N_REASONS = 5
_FEW_TREES = 3  # whose routes are printed without being asked for
_WIDEST_COLUMN = 50  # a longer condition does not push the others' values out


@dataclass(frozen=True)
class Step:
    condition: str
    holds: bool
    values: dict[str, Cell]  # of what the condition reads, and of a let's inputs; None is missing
    line: int | None  # None unless the model was read from a .tree file


@dataclass(frozen=True)
class Route:
    """A row's way down one tree."""

    steps: tuple[Step, ...]
    leaf: int
    answer: str  # what follows `return`
    line: int | None


@dataclass(frozen=True)
class Explanation:
    row: int
    prediction: dict[str, Label | float]  # by target
    probabilities: dict[Label, float] | None
    routes: tuple[Route, ...]  # one for each tree
    is_weighted: bool = False  # true if class weights shaped the probabilities
    reasons: tuple[Reason, ...] = ()  # an ensemble's strongest, or the rule that decided in a tree

    def __str__(self) -> str:
        return self.text(with_routes=len(self.routes) <= _FEW_TREES)

    def text(self, *, with_routes: bool) -> str:
        answers = (
            f"{name_text(name)} = {cell_text(cell)}" for name, cell in self.prediction.items()
        )
        lines = [f"row {self.row}: {', '.join(answers)}"]
        if self.probabilities is not None:
            shares = (f"{label_text(each)} {p:.3g}" for each, p in self.probabilities.items() if p)
            lines[0] += f"  ({'weighted ' * self.is_weighted}probabilities: {', '.join(shares)})"
        for reason in self.reasons:
            lines.append(f"  {'because ' * (not reason.is_against)}{visible(str(reason))}")
        for number, route in enumerate(self.routes if with_routes else ()):
            if len(self.routes) > 1:
                lines.append(f" tree {number}:")
            lines += _route_lines(route)
        return "\n".join(lines)


@overload
def explain(
    model: Model | PathLike, data: Any, *, row: None = None, **reading: Any
) -> list[Explanation]: ...
@overload
def explain(model: Model | PathLike, data: Any, *, row: int, **reading: Any) -> Explanation: ...
def explain(
    model: Model | PathLike, data: Any, *, row: int | None = None, **reading: Any
) -> Explanation | list[Explanation]:
    """Explain each row of a frame or a file, or only `row`, counted from 0.

    Given the path of a `.tree` file, each step has its line number.
    """
    found = list(explanations(model, data, row=row, **reading))
    return found if row is None else found[0]


def explanations(
    model: Model | PathLike,
    data: Any,
    *,
    row: int | None = None,
    all_routes: bool = True,
    **reading: Any,
) -> Iterator[Explanation]:
    """Without `all_routes`, a model of more than a few trees gets none."""
    from treegen.tables.scoring import read_rows

    loaded, document = model_and_document(model)
    rows = read_rows(loaded, data, tested_only=True, **reading).rows
    if not len(rows):
        raise TreegenError("the data has no rows to explain")
    if row is not None:
        if not isinstance(row, int | np.integer) or not 0 <= row < len(rows):
            raise TreegenError(f"there is no row {row}: the data has rows 0 to {len(rows) - 1}")
        rows = rows[row : row + 1]
    reasons = Reasons(loaded, is_text=document is not None)
    with_routes = all_routes or len(loaded.trees) <= _FEW_TREES
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        yield from _explain_block(loaded, document, reasons, block, row or start, with_routes)


def _explain_block(
    model: Model,
    document: Document | None,
    reasons: Reasons,
    rows: Rows,
    first: int,
    with_routes: bool,
) -> Iterator[Explanation]:
    reached = evaluate.leaves(model, rows)
    raw = evaluate.raw_scores(model, reached)
    predictions = evaluate.predictions(model, raw).reshape(len(rows), -1).tolist()
    outputs = evaluate.outputs(model, raw).tolist()
    derived = evaluate.as_compared(model, rows)[:, len(model.features) :].tolist()
    inputs_of = inputs_behind(model)
    if len(model.trees) > 1:
        why = list(reasons.of(rows, _N_REASONS))
    else:  # the route says the rest
        why = list(map(reasons.deciding_rule, reached[:, 0].tolist()))
    for at, leaves in enumerate(reached.tolist()):
        lets = [float(format_number(value, model.precision)) for value in derived[at]]
        cells = cells_of(model.columns, [*rows[at].tolist(), *lets])
        routes = (_route(model, document, *each, cells, inputs_of) for each in enumerate(leaves))
        yield Explanation(
            int(first + at),
            dict(zip(model.targets, predictions[at], strict=True)),
            None if model.classes is None else dict(zip(model.classes, outputs[at], strict=True)),
            tuple(routes) if with_routes else (),
            bool(model.class_factors),
            why[at],
        )


def _route(
    model: Model,
    document: Document | None,
    number: int,
    leaf: int,
    cells: dict[str, Cell],
    inputs_of: list[list[int]],
) -> Route:
    """Read off from the leaf that the evaluator chose, so that it cannot tell another story."""

    def line_of(node: int) -> int | None:
        return None if document is None else document.node_lines[number][node]

    tree = model.trees[number]
    steps, node = [], 0
    while (false_child := int(tree.false_child[node])) != node:
        condition = tree.condition(node)
        holds = bool(leaf < tree.leaf_number[false_child])
        read = (n for test in tests_in(condition) for n in (test.feature, *inputs_of[test.feature]))
        names = (model.columns[column].name for column in read)
        values = {name: cells[name] for name in names}
        steps.append(Step(condition_text(model, condition), holds, values, line_of(node)))
        node = node + 1 if holds else false_child
    outputs = output_texts(model.targets, model.classes)
    [answer] = leaf_texts(tree.leaves.take(np.array([leaf])), outputs, model.cost_matrix)
    return Route(tuple(steps), leaf, answer, line_of(node))


def _route_lines(route: Route) -> Iterator[str]:
    def margin(line: int | None) -> str:
        return "  " if line is None else f"  line {line:>{len(str(route.line))}}  "

    lengths = (len(step.condition) for step in route.steps)
    width = max((length for length in lengths if length <= _WIDEST_COLUMN), default=0)
    for step in route.steps:
        verdict = "yes" if step.holds else "no "
        yield f"{margin(step.line)}{verdict}  {step.condition:<{width}}   [{row_text(step.values)}]"
    yield f"{margin(route.line)}return {route.answer}"
