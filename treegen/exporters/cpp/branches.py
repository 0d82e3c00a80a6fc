"""The style `branches`: each tree as plain if/else, in the features' own names."""

from collections.abc import Iterator
from typing import NamedTuple

from treegen.exporters.c_syntax import comment_text, number_literal
from treegen.exporters.cpp.core import Core
from treegen.exporters.cpp.expressions import Expressions, calls_set_helpers
from treegen.exporters.cpp.syntax import (
    braced,
    braced_numbers,
    inner_identifiers,
    label_literal,
    number_type,
)
from treegen.exporters.rendering import render_template
from treegen.ir import Model, Tree
from treegen.lower.leaf_text import answers_with_evidence, has_class_leaves, leaf_evidence
from treegen.lower.notation import label_text, name_text
from treegen.lower.statements import Statement, subroutine_name, subroutines_of

# A feature's categories have a namespace of its name, beside these and the trees' functions.
_IN_SCOPE = ("std", "x", "Row", "Leaf", "read", "is_one_of", "is_none_of")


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
    pieces = [subroutines_of(tree) for tree in model.trees]
    function_names = [
        subroutine_name(model, n, node) for n, each in enumerate(pieces) for node in each
    ]
    names = inner_identifiers(
        (feature.name for feature in model.features),
        fallback="feature",
        reserved=[*_IN_SCOPE, *function_names],
    )
    constants = {
        names[column]: _constants(model, column)
        for column in model.used_features
        if model.columns[column].kind == "text"
    }

    def category(column: int, position: int) -> str:
        if names[column] in constants:
            return f"{names[column]}::{constants[names[column]][position].name}"
        return label_literal((model.columns[column].categories or ())[position])

    expressions = Expressions(model, [f"x.{name}" for name in names], category)
    functions = [
        function
        for number, each in enumerate(pieces)
        for function in _functions(expressions, number, each)
    ]
    code = render_template(
        "cpp/branches.hpp.j2",
        fields=[_field(model, column, names[column]) for column in model.used_features],
        constants=constants,
        has_sets=any(calls_set_helpers(function.body) for function in functions),
        functions=functions,
        roots={
            subroutine_name(model, n, 0): tree.first_score for n, tree in enumerate(model.trees)
        },
        base=braced([number_literal(value) for value in model.base]),
        divisor=model.divisors[0],
    )
    return Core(code)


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


def _functions(
    expressions: Expressions, number: int, pieces: dict[int, list[Statement]]
) -> Iterator[_Function]:
    """Each piece of a tree, after those that it calls."""
    tree = expressions.model.trees[number]
    texts = _node_texts(expressions, tree)
    names = {node: subroutine_name(expressions.model, number, node) for node in pieces}
    parameter = "const Row& x" if len(tree) > 1 else "const Row&"
    for node, statements in reversed(pieces.items()):
        body = "\n".join(_lines(statements, texts, names))
        yield _Function(names[node], tree.leaves.width, parameter, body)


def _node_texts(expressions: Expressions, tree: Tree) -> list[str]:
    """A split's condition, and what follows a leaf's `return`."""
    model = expressions.model
    comments = (
        answers_with_evidence(model, tree) if has_class_leaves(model) else leaf_evidence(tree)
    )
    leaves = (
        f"{{{leaf}, {braced_numbers(scores)}}};{_comment(comments[leaf])}"
        for leaf, scores in enumerate(tree.leaves.scores.tolist())
    )
    return [
        next(leaves) if is_leaf else expressions.of(tree.condition(node))
        for node, is_leaf in enumerate(tree.is_leaf.tolist())
    ]


def _lines(statements: list[Statement], texts: list[str], names: dict[int, str]) -> Iterator[str]:
    depth = 0  # of open braces
    for keyword, indent, node in statements:
        while depth > indent + (keyword in ("elif", "else")):
            yield "    " * depth + "}"
            depth -= 1
        margin = "    " * (indent + 1)
        if keyword == "return":
            yield f"{margin}return {texts[node]}"
        elif keyword == "call":
            yield f"{margin}return {names[node]}(x);"
        else:
            depth = indent + 1
            if keyword == "else":
                yield f"{margin}}} else {{"
            else:
                yield f"{margin}{'if' if keyword == 'if' else '} else if'} ({texts[node]}) {{"
    for level in range(depth, 0, -1):
        yield "    " * level + "}"
