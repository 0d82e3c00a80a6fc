"""Names, labels, conditions and rows as the text format spells them.

Messages, pictures and comments in generated code use the same spelling. It is always one line of
visible characters.
"""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import count
from typing import TYPE_CHECKING

from treegen.ir.conditions import Condition
from treegen.ir.expressions import Expression, Interpolate, Number, Read, Step, fold_expression
from treegen.ir.features import UNSEEN_CODE, Feature, Label
from treegen.ir.floats import format_number
from treegen.ir.lets import Let, Table
from treegen.ir.requirements import LABEL, Monotonic, Requirement
from treegen.lower.phrases import Comparison, MissingComparison, NumberComparison, spell

if TYPE_CHECKING:
    from treegen.ir.model import Model


RESERVED_WORDS = frozenset(
    {"and", "or", "not", "in", "is", "missing", "if", "elif", "else", "return"}
    | {"true", "false", "inf"}
)
SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/"}
_SUM, _PRODUCT, _NEGATION, _ATOM = range(4)  # how tightly a term binds

Cell = Label | float | None


def label_text(label: Label) -> str:
    if isinstance(label, str):
        return _quoted(label)
    return str(label).lower()


def bare_text(label: Label) -> str:
    """As a cell of a table holds it."""
    return label if isinstance(label, str) else label_text(label)


def visible(text: str) -> str:
    """With an escape for each character that cannot be seen."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


@lru_cache(maxsize=4096)
def name_text(name: str) -> str:
    if name.isidentifier() and name.isprintable() and name not in RESERVED_WORDS:
        return name
    inside = "".join('"' if char == '"' else _quoted(char)[1:-1] for char in name)
    return "`" + inside.replace("`", "\\`") + "`"


def output_texts(targets: Sequence[str], classes: Sequence[Label] | None) -> list[str]:
    """The classes, or the targets of a regression."""
    return list(map(label_text, classes) if classes else map(name_text, targets))


def prediction_names(model: Model) -> list[str]:
    """The columns of `treegen predict --proba`, and of the exports that give a table."""
    names = ["prediction"] if len(model.targets) == 1 else list(model.targets)
    return [*names, *(f"probability_{bare_text(label)}" for label in model.classes or ())]


def _quoted(text: str) -> str:
    quoted = json.dumps(text, ensure_ascii=False)
    if quoted.isprintable():
        return quoted
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in quoted)


def comparison_text(model: Model, comparison: Comparison) -> str:
    feature = model.columns[comparison.feature]
    return _comparison_text(name_text(feature.name), feature.categories or (), comparison)


def _comparison_text(name: str, categories: Sequence[Label], comparison: Comparison) -> str:
    if isinstance(comparison, MissingComparison):
        return f"{name} {comparison.operator}"
    if isinstance(comparison, NumberComparison):
        return f"{name} {comparison.operator} {comparison.number}"
    members = [label_text(categories[member]) for member in comparison.members]
    if len(members) == 1:
        return f"{name} {'==' if comparison.operator == 'in' else '!='} {members[0]}"
    return f"{name} {comparison.operator} {{{', '.join(members)}}}"


def condition_text(model: Model, condition: Condition) -> str:
    return spell(model, condition, lambda comparison: comparison_text(model, comparison))


def outcome_text(model: Model, outcome: int) -> str:
    if model.classes is None or outcome == LABEL:
        return name_text(model.targets[outcome])
    return f"probability({label_text(model.classes[outcome - 1])})"


def claim_text(model: Model, claim: Condition | Monotonic) -> str:
    if isinstance(claim, Monotonic):
        verb = "increases" if claim.increasing else "decreases"
        feature = name_text(model.features[claim.feature].name)
        return f"{outcome_text(model, claim.outcome)} {verb} with {feature}"

    def write(comparison: Comparison) -> str:
        name = outcome_text(model, comparison.feature)
        return _comparison_text(name, model.classes or (), comparison)

    return spell(model, claim, write, precision="float64")


def requirement_text(model: Model, requirement: Requirement) -> str:
    """What follows `require`."""
    claim, when = claim_text(model, requirement.claim), requirement.when
    return claim if when is None else f"{condition_text(model, when)} implies {claim}"


def let_text(model: Model, let: Let) -> str:
    """What follows its `=`, on one line. A table's entries are left out."""
    if not isinstance(let.value, Table):
        return expression_text(let.value, lambda column: name_text(model.columns[column].name))
    keys = (
        name_text(model.columns[key].name)
        if isinstance(key, int)
        else f"({condition_text(model, key)})"
        for key in let.value.keys
    )
    return f"table {', '.join(keys)}"


def expression_text(expression: Expression, name_of: Callable[[int], str]) -> str:
    """With just the brackets that keep the order of its operations."""

    def within(term: tuple[str, int], binding: int) -> str:
        return term[0] if term[1] >= binding else f"({term[0]})"

    def of_step(step: Step, operands: list[tuple[str, int]]) -> tuple[str, int]:
        if isinstance(step, Read):
            return name_of(step.index), _ATOM
        if isinstance(step, Number):
            return format_number(step.value), _NEGATION  # or else -(1) would read back as -1
        texts = ", ".join(text for text, _ in operands)
        if isinstance(step, Interpolate):
            xs, ys = map(format_number, step.xs), map(format_number, step.ys)
            points = ", ".join(f"{x}: {y}" for x, y in zip(xs, ys, strict=True))
            return f"interpolate({texts}, {{{points}}})", _ATOM
        if step.operation == "negate":
            return f"-{within(operands[0], _ATOM)}", _NEGATION
        if step.operation not in SIGNS:
            return f"{step.operation}({texts})", _ATOM
        binding = _SUM if step.operation in ("add", "subtract") else _PRODUCT
        left, right = within(operands[0], binding), within(operands[1], binding + 1)
        return f"{left} {SIGNS[step.operation]} {right}", binding

    return fold_expression(expression, of_step)[0]


def cells_of(features: Sequence[Feature], row: Sequence[float]) -> dict[str, Cell]:
    """A row by name that `Model.predict` reads as the same input."""
    return {
        feature.name: _cell(feature, float(value))
        for feature, value in zip(features, row, strict=True)
    }


def _cell(feature: Feature, value: float) -> Cell:
    if math.isnan(value):
        return None
    if feature.categories is None:
        return value
    position = int(feature.positions(value))
    if position < len(feature.categories):
        return feature.categories[position]
    if value != UNSEEN_CODE:
        return value
    unseen = (f"(unseen){'*' * stars}" for stars in count())
    return next(text for text in unseen if text not in feature.position_of)


def cell_text(cell: Cell) -> str:
    if cell is None:
        return "missing"
    return format_number(cell) if isinstance(cell, float) else label_text(cell)


def row_text(cells: Mapping[str, Cell]) -> str:
    return ", ".join(f"{name_text(name)} = {cell_text(cell)}" for name, cell in cells.items())
