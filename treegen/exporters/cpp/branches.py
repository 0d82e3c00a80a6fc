"""The style `branches`: each tree as plain if/else, in the features' own names."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from treegen.exporters.c_syntax import comment_text, number_literal
from treegen.exporters.cpp.core import Core
from treegen.exporters.cpp.expressions import CPP, helpers_in
from treegen.exporters.cpp.formulas import has_lets
from treegen.exporters.cpp.syntax import (
    braced,
    braced_numbers,
    feature_identifiers,
    inner_identifiers,
    label_literal,
    number_type,
)
from treegen.exporters.printer import Printer
from treegen.exporters.rendering import render_template
from treegen.ir import Model
from treegen.lower.notation import label_text, name_text
from treegen.lower.statements import subroutine_name, subroutines_of

# A feature's categories have a namespace of its name, beside these and the trees' functions.
_IN_SCOPE = ("std", "x", "Row", "Leaf", "is_one_of", "is_none_of")
_READS_ROW = re.compile(r"^[^/\n]*\bx\b", re.MULTILINE)  # outside a comment


class _Field(NamedTuple):
    type: str
    name: str
    column: int
    comment: str


class _Function(NamedTuple):
    name: str
    width: int
    parameter: str
    body: str


class _Constant(NamedTuple):
    name: str
    code: int
    comment: str


def core(model: Model) -> Core:
    subroutines = [subroutines_of(tree, CPP.blocks.limits) for tree in model.trees]
    function_names = [
        subroutine_name(model, n, node) for n, each in enumerate(subroutines) for node in each
    ]
    names = feature_identifiers(
        (feature.name for feature in model.columns), reserved=[*_IN_SCOPE, *function_names]
    )
    constants = {
        names[column]: _constants(model, column)
        for column in model.used_columns
        if model.columns[column].kind == "text"
    }

    def category(column: int, position: int) -> str:
        if names[column] in constants:
            return f"{names[column]}::{constants[names[column]][position].name}"
        return label_literal((model.columns[column].categories or ())[position])

    printer = Printer(CPP, model, [f"x.{name}" for name in names], category)
    functions = [each for n in range(len(model.trees)) for each in _functions(printer, n)]
    fields = [_field(model, column, names[column]) for column in model.used_columns]
    trees = render_template(
        "cpp/branches.hpp.j2",
        fields=fields,
        constants=constants,
        helpers=helpers_in(*(function.body for function in functions)),
        functions=functions,
    )
    sums = render_template(
        "cpp/branches_sums.hpp.j2",
        fields=fields,
        stride="row_width" if has_lets(model) else "n_features",
        roots={
            subroutine_name(model, n, 0): tree.first_score for n, tree in enumerate(model.trees)
        },
        base=braced([number_literal(value) for value in model.base]),
    )
    return Core(trees, sums)


def _field(model: Model, column: int, identifier: str) -> _Field:
    feature = model.columns[column]
    comment = "" if identifier == feature.name else _comment(name_text(feature.name))
    is_number = feature.categories is None
    return _Field(number_type(model) if is_number else "double", identifier, column, comment)


def _constants(model: Model, column: int) -> list[_Constant]:
    categories = [str(category) for category in model.columns[column].categories or ()]
    names = inner_identifiers(categories, fallback="category")
    return [
        _Constant(name, code, "" if name == category else _comment(label_text(category)))
        for code, (name, category) in enumerate(zip(names, categories, strict=True))
    ]


def _comment(text: str) -> str:
    return f"  // {comment_text(text)}" if text else ""


def _functions(printer: Printer, number: int) -> Iterator[_Function]:
    """Each subroutine of a tree, after those that it calls."""
    tree = printer.model.trees[number]
    leaves = [
        f"{{{leaf}, {braced_numbers(scores)}}}"
        for leaf, scores in enumerate(tree.leaves.scores.tolist())
    ]
    for name, body, _ in reversed(printer.functions(number, leaves)):
        parameter = "const Row& x" if _READS_ROW.search(body) else "const Row&"
        yield _Function(name, tree.leaves.width, parameter, body)
