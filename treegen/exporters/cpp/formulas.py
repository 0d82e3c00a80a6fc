"""The arithmetic around the trees: the lets before them, and the output after."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from treegen.exporters.c_syntax import comment_text, number_literal
from treegen.exporters.cpp.expressions import CPP, HELPERS, helpers_in
from treegen.exporters.cpp.syntax import braced, inner_identifiers, listed_numbers, number_type
from treegen.exporters.printer import Printer, category_codes
from treegen.exporters.program import columns_of_lets, table_rows
from treegen.ir import Formula, Link, Model, Table

_BLOCK_BYTES = 64 << 10
_MOST_BLOCK_ROWS = 512


class _Column(NamedTuple):
    type: str
    name: str
    position: int
    value: str | None  # of a let


class _Table(NamedTuple):
    name: str
    comment: str
    width: int
    lines: list[str]


def has_lets(model: Model) -> bool:
    return bool(model.used_lets)


def row_width(model: Model) -> int:
    """Of the rows that the trees read."""
    return len(model.columns if has_lets(model) else model.features)


def _block_rows(width: int) -> int:
    return min(max(_BLOCK_BYTES // (8 * width), 1), _MOST_BLOCK_ROWS)


def buffer_kib(model: Model) -> int:
    """The stack that a block of rows takes for its lets and for a formula's raw scores."""
    widths = [row_width(model)] * has_lets(model)
    widths += [model.n_scores] * isinstance(model.output, Formula)
    return math.ceil(sum(8 * width * _block_rows(width) for width in widths) / 1024)


def let_values(model: Model) -> dict[str, Any] | None:
    if not has_lets(model):
        return None
    table_names = map(CPP.arithmetic.table_name.format, range(len(model.lets)))
    names = inner_identifiers(
        (column.name for column in model.columns),
        fallback="feature",
        reserved=["std", "row", *HELPERS, *table_names],
    )
    lets = Printer(CPP, model, names, category_codes(model, number_literal)).lets()
    values = {let.column: let.value for let in lets}
    tables = []
    for let in lets:
        definition = model.lets[let.column - len(model.features)]
        if let.table and isinstance(table := definition.value, Table):
            lines = list(map(listed_numbers, table_rows(model, table).tolist()))
            width = len(table.keys) + 1
            tables.append(_Table(let.table.name, comment_text(definition.name), width, lines))
    return {
        "columns": [
            _Column(
                number_type(model) if model.columns[column].categories is None else "double",
                names[column],
                column,
                values.get(column),
            )
            for column in columns_of_lets(model)
        ],
        "tables": tables,
        "helpers": helpers_in(*values.values()),
        "block_rows": _block_rows(row_width(model)),
    }


def output_values(model: Model) -> dict[str, Any]:
    divisors = braced(list(map(str, model.divisors))) if max(model.divisors) > 1 else None
    output = model.output
    raw_of = "raw_of" if divisors or has_lets(model) else "scores_of"
    # A stage that would do nothing is left out, and the one before it is called in its place.
    stages = {
        "divisors": divisors,
        "leaves_of": "reached_by" if has_lets(model) else "leaves_of",
        "raw_of": raw_of,
        "outputs_of": raw_of if output == Link() else "outputs_of",
    }
    if isinstance(output, Formula):
        return stages | {"formula": _formula(model), "cutoff": None}
    return stages | {
        "formula": None,
        "link": output.name,
        "scale": None if output.scale == 1 else number_literal(output.scale),
        "cutoff": None if output.cutoff is None else number_literal(output.cutoff),
    }


def _formula(model: Model) -> dict[str, Any]:
    arrays: dict[str, str] = {}

    def name_of(points: Sequence[float]) -> str:
        # No step has a capital in its name.
        return arrays.setdefault(braced(list(map(number_literal, points))), f"Curve_{len(arrays)}")

    printer = Printer(CPP, model, [], category_codes(model, number_literal), name_of)
    outputs, ranks = printer.outputs(), printer.ranks()
    steps = (value for _, value in outputs.steps + ranks.steps)
    return {
        "outputs": outputs,
        "ranks": ranks,
        "arrays": arrays,
        "helpers": helpers_in(*steps, *outputs.results, *ranks.results),
        "block_rows": _block_rows(model.n_scores),
    }
