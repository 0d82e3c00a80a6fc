"""A Python module of plain if/else, which imports only the standard library."""

import math
from array import array
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from treegen.exporters.rendering import render_template
from treegen.exporters.summary import declarations, headline
from treegen.exporters.target import Rendered
from treegen.ir import Label, Link, Model, Tree
from treegen.ir.floats import format_number
from treegen.ir.output import link_of
from treegen.lower.leaf_text import (
    answers_with_evidence,
    has_class_leaves,
    leaf_classes,
    leaf_evidence,
)
from treegen.lower.phrases import Comparison, MissingComparison, NumberComparison, spell
from treegen.lower.statements import Statement, subroutine_name, subroutines_of

_LINE_WIDTH = 96
_FLOAT32_FORMAT = ".7g"


class _Function(NamedTuple):
    name: str
    body: str


def render(model: Model) -> Rendered:
    writer = _TreeWriter(model)
    names = [_literal(feature.name) for feature in model.features]
    categories = [
        "None" if feature.categories is None else _tuple_of_labels(feature.categories, "    ")
        for feature in model.features
    ]
    link = link_of(model.output)
    text = render_template(
        "python/module.py.j2",
        headline=_in_docstring(headline(model)),
        declarations=list(map(_in_docstring, declarations(model))),
        example=_in_docstring(_example(model)),
        features=dict(zip(names, categories, strict=True)),
        kinds={feature.kind for feature in model.features},
        reads_numbers=any(feature.kind != "text" for feature in model.features),
        has_categories=any(feature.categories is not None for feature in model.features),
        float32_format=_FLOAT32_FORMAT if _rounds_inputs(model) else None,
        classes=model.classes and _tuple_of_labels(model.classes),
        has_several_targets=len(model.targets) > 1,
        is_plain=writer.is_plain,
        has_scalar_leaves=writer.has_scalar_leaves,
        functions=[each for n in range(len(model.trees)) for each in writer.functions(n)],
        trees={writer.name(n, 0): tree.first_score for n, tree in enumerate(model.trees)},
        base=", ".join(map(repr, model.base)),
        divisor=model.divisors[0],
        scale=None if link.scale == 1 else repr(float(link.scale)),
        link=link.name,
        cutoff=None if link.cutoff is None else repr(float(link.cutoff)),
    )
    return Rendered(text.encode())


class _TreeWriter:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._values = [f"x[{_literal(feature.name)}]" for feature in model.features]
        self.is_plain = _is_plain(model)
        self.has_scalar_leaves = all(tree.leaves.width == 1 for tree in model.trees) and not (
            self.is_plain and model.classes
        )

    def name(self, tree_number: int, node: int) -> str:
        return "_" + subroutine_name(self._model, tree_number, node)

    def functions(self, tree_number: int) -> Iterator[_Function]:
        tree = self._model.trees[tree_number]
        returns = iter(self._returns(tree))
        texts = [
            next(returns) if is_leaf else spell(self._model, tree.condition(node), self._comparison)
            for node, is_leaf in enumerate(tree.is_leaf.tolist())
        ]
        for first_node, statements in subroutines_of(tree).items():
            lines = (self._line(tree_number, each, texts[each.node]) for each in statements)
            yield _Function(self.name(tree_number, first_node), "\n".join(lines))

    def _line(self, tree_number: int, statement: Statement, text: str) -> str:
        keyword, indent, node = statement
        margin = "    " * (indent + 1)
        if keyword == "call":
            return f"{margin}return {self.name(tree_number, node)}(x)"
        if keyword == "return":
            return f"{margin}return {text}"
        return f"{margin}else:" if keyword == "else" else f"{margin}{keyword} {text}:"

    def _returns(self, tree: Tree) -> list[str]:
        model = self._model
        answers = [
            repr(scores[0]) if self.has_scalar_leaves else repr(tuple(scores))
            for scores in tree.leaves.scores.tolist()
        ]
        comments = leaf_evidence(tree)
        if self.is_plain and model.classes:
            labels = (_literal(model.classes[position]) for position in leaf_classes(model, tree))
            answers = [f"{label}, {shares}" for label, shares in zip(labels, answers, strict=True)]
        elif has_class_leaves(model):
            comments = answers_with_evidence(model, tree)
        return [
            f"{answer}, {leaf}" + (f"  # {comment}" if comment else "")
            for leaf, (answer, comment) in enumerate(zip(answers, comments, strict=True))
        ]

    def _comparison(self, comparison: Comparison) -> str:
        value = self._values[comparison.feature]
        categories = self._model.columns[comparison.feature].categories
        if isinstance(comparison, MissingComparison):
            negation = "" if comparison.operator == "is missing" else "not "
            return f"{value} is {negation}None" if categories else f"{negation}math.isnan({value})"
        if isinstance(comparison, NumberComparison):
            number = self._threshold(comparison.number)
            if comparison.operator == "!=":  # which in Python would hold for NaN
                return f"({value} < {number} or {value} > {number})"
            return f"{value} {comparison.operator} {number}"
        members = [(categories or ())[member] for member in comparison.members]
        if comparison.operator == "not in":
            return f"{value} not in {{{', '.join([*map(_literal, members), 'None'])}}}"
        if len(members) == 1:
            return (
                f"{value} {'is' if isinstance(members[0], bool) else '=='} {_literal(members[0])}"
            )
        return f"{value} in " + (f"{{{', '.join(map(_literal, members))}}}" if members else "()")

    def _threshold(self, written: str) -> str:
        number = float(written)
        if self._model.precision == "float32":
            number = _as_module_rounds(number)
        return (
            format_number(number) if math.isfinite(number) else written.replace("inf", "math.inf")
        )


def _as_module_rounds(number: float) -> float:
    """What the module's `_rounded` gives: a float32, or a short decimal that stands for it.

    Either lies among the numbers that round to that float32, so the order of values is kept.
    """
    exact = array("f", [number])[0]
    short = float(format(exact, _FLOAT32_FORMAT))
    return short if array("f", [short])[0] == exact else exact


def _rounds_inputs(model: Model) -> bool:
    return model.precision == "float32" and any(each.kind == "number" for each in model.features)


def _is_plain(model: Model) -> bool:
    """Whether a leaf's scores are the model's outputs as they stand."""
    is_lone = len(model.trees) == 1 and model.trees[0].leaves.width == model.n_scores
    return is_lone and model.output == Link() and not any(model.base)


def _literal(label: Label) -> str:
    if not isinstance(label, str):
        return repr(label)
    return '"' + "".join('\\"' if char == '"' else repr(char)[1:-1] for char in label) + '"'


def _tuple_of_labels(labels: Iterable[Label], margin: str = "") -> str:
    items = list(map(_literal, labels))
    if sum(len(item) + 2 for item in items) <= _LINE_WIDTH * 2 // 3:
        return f"({', '.join(items)}{',' if len(items) == 1 else ''})"
    return "(\n" + "".join(f"{margin}    {item},\n" for item in items) + f"{margin})"


def _example(model: Model) -> str:
    cells = [
        f"{_literal(each.name)}: {_literal(each.categories[0]) if each.categories else 1.5}"
        for each in model.features[:2]
    ]
    return "{" + ", ".join([*cells, "..."] if len(model.features) > 2 else cells) + "}"


def _in_docstring(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
