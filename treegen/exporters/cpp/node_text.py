"""A tree of `TreeNode` as text: one nested expression, or for a large one, lists of nodes."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from treegen.exporters.c_syntax import comment_text, number_literal
from treegen.exporters.cpp.syntax import (
    LINE_WIDTH,
    braced,
    feature_identifiers,
    label_literal,
    text_literal,
)
from treegen.exporters.printer import filled
from treegen.ir import Condition, Cut, Link, Member, Model, Test, Tree
from treegen.ir.conditions import Connective, fold, tests_in
from treegen.ir.features import kind_of
from treegen.lower.jumps import FAILS, HOLDS, jumps_of
from treegen.lower.leaf_text import has_class_leaves, leaf_classes, leaf_evidence, leaf_values
from treegen.lower.notation import bare_text, name_text
from treegen.lower.phrases import shortest_bound

# A compiler's time grows faster than an expression does, and clang stops at 256 open brackets.
_MOST_TERMS = 400
_MOST_LEVELS = 40

_IN_SCOPE = """
    std detail Label TreeNode Node Column Case Test leaf split is_in not_in is_missing or_missing
    grow n_features n_outputs n_trees n_scores
"""
_BREAK = "\0"  # a space at which a long line may be broken


class LeafText:
    """A leaf's label, and the scores that do not follow from it.

    "votes" have shares of the classes unless they are sure, "values" are their own scores, and any
    other leaf states "both".
    """

    def __init__(self, model: Model) -> None:
        self._model, self._has_classes = model, has_class_leaves(model)
        is_lone = len(model.trees) == 1
        self.label_type = "Label" if is_lone or self._has_classes else "double"
        is_text = self._has_classes and kind_of(model.classes) == "text"
        self.listed_label_type = "const char*" if is_text else self.label_type
        is_plain = model.output == Link() and not any(model.base)
        widths = {tree.leaves.width for tree in model.trees}
        self.kind: Literal["votes", "values", "both"] = "both"
        if is_plain and widths == {model.n_outputs} and (is_lone or self._has_classes):
            self.kind = "votes" if self._has_classes else "values"
        elif self.label_type == "double" and widths == {1}:
            self.kind = "values"

    def labels(self, tree: Tree) -> list[str]:
        model = self._model
        if self._has_classes:
            classes = list(map(label_literal, model.classes or ()))
            return [classes[position] for position in leaf_classes(model, tree)]
        values = leaf_values(model, tree).tolist()
        if self.label_type == "Label" and model.n_outputs > 1:
            return [_braced(list(map(_number, each))) for each in values]
        return [_number(each[0]) for each in values]

    def scores(self, tree: Tree) -> list[str]:
        return [_braced(list(map(_number, each))) for each in tree.leaves.scores.tolist()]

    def calls(self, tree: Tree) -> list[str]:
        labels, scores = self.labels(tree), tree.leaves.scores
        if self.kind == "values":
            return [f"leaf({label})" for label in labels]
        is_sure = ((scores == 1).sum(axis=1) == 1) & (np.count_nonzero(scores, axis=1) == 1)
        totals = tree.leaves.weights.tolist()
        return [
            f"leaf({label})"
            if self.kind == "votes" and sure
            else f"leaf({label}, {_braced([_share(each, total) for each in own])})"
            for label, sure, own, total in zip(
                labels, is_sure, scores.tolist(), totals, strict=True
            )
        ]


def _number(value: float) -> str:
    return "NAN" if math.isnan(value) else number_literal(value)


def _share(score: float, total: float) -> str:
    """As a fraction of the leaf's rows, where that is exact and shorter."""
    decimal = _number(score)
    if not (0 < total < 1e6 and total.is_integer() and 0 < score < 1):
        return decimal
    count = round(score * total)
    return min(decimal, f"{count}.0 / {total:.0f}", key=len) if count / total == score else decimal


def _braced(items: Sequence[str]) -> str:
    return "{" + ", ".join(items) + "}"


class _Multiway(NamedTuple):
    feature: int
    cases: dict[int, int]  # the child of each category, by its position
    otherwise: int
    missing_as: int | None  # the category whose child a missing value takes, if any


def _multiway(tree: Tree, node: int) -> _Multiway | None:
    """The chain of tests for single categories of one feature that starts here."""
    feature, missing_as = -1, None
    cases: dict[int, int] = {}
    while isinstance(test := tree.side_table.get(node), Member):
        is_single = len(test.members) == 1 and not test.negated
        if not is_single or (cases and test.feature != feature) or test.members[0] in cases:
            break
        feature, cases[test.members[0]] = test.feature, node + 1
        missing_as = test.members[0] if test.missing and missing_as is None else missing_as
        node = int(tree.false_child[node])
    return _Multiway(feature, cases, node, missing_as) if cases else None


def fits_expressions(model: Model) -> bool:
    if sum(map(len, model.trees)) > _MOST_TERMS:
        return False
    tests = [test for tree in model.trees for test in tree.side_tests]
    if len(tests) > _MOST_TERMS:
        return False
    if sum(len(test.members) for test in tests if isinstance(test, Member)) > 10 * _MOST_TERMS:
        return False
    waiting = [(tree, 0, 0) for tree in model.trees]
    for tree, node, level in waiting:
        if multiway := _multiway(tree, node):
            children = [*multiway.cases.values(), multiway.otherwise]
        else:
            children = [] if tree.is_leaf[node] else [node + 1, int(tree.false_child[node])]
        waiting += [(tree, child, level + 1) for child in children]
    return max(level for _, _, level in waiting) <= _MOST_LEVELS


def _category(model: Model, feature: int, position: int) -> str:
    return text_literal(bare_text((model.columns[feature].categories or ())[position]))


def _bound(model: Model, test: Cut) -> tuple[str, str]:
    """The sign and the number as the text format has them."""
    sign, number = shortest_bound(test.threshold, model.precision)
    return {"<=": ">", "<": ">="}[sign] if test.negated else sign, number.replace("inf", "HUGE_VAL")


def _below(model: Model, test: Cut, bound: float) -> float:
    """The largest double that is less than `bound` once it is rounded as the model rounds."""
    if model.precision != "float32" or math.isinf(bound):
        return test.threshold
    middle = (test.threshold + float(np.float32(bound))) / 2
    rounds_down = float(np.float32(middle)) == test.threshold
    return middle if rounds_down else math.nextafter(middle, -math.inf)


class Function(NamedTuple):
    columns: str  # the declaration of those that it tests
    body: str


class Expressions:
    """A function for each tree. `builders` names the calls and operators that they use."""

    def __init__(self, model: Model, leaves: LeafText) -> None:
        self._model, self._leaves = model, leaves
        self._names = feature_identifiers(
            (column.name for column in model.columns), reserved=_IN_SCOPE.split()
        )
        self._tested: set[int] = set()
        self.builders: set[str] = set()
        self.functions = [self._function(tree) for tree in model.trees]

    def _function(self, tree: Tree) -> Function:
        self._tested = set()
        calls, evidence = self._leaves.calls(tree), leaf_evidence(tree, self._model)
        lines = []
        waiting = [(0, 1, "return ", ";", "")]  # a node, its depth, the text around it, a comment
        while waiting:
            node, depth, before, after, comment = waiting.pop()
            children: list[tuple[int, str, str, str]] = []
            if tree.is_leaf[node]:
                leaf = tree.leaf_number[node]
                text = calls[leaf] + after
                comment = ": ".join(filter(None, [comment, evidence[leaf]]))
            elif multiway := _multiway(tree, node):
                text, children = self._by_cases(multiway, after)
            else:
                self.builders.add("test")
                text = f"split({self._condition(tree.condition(node))},"
                children = [
                    (node + 1, "", ",", ""),
                    (int(tree.false_child[node]), "", ")" + after, ""),
                ]
            margin = "    " * depth
            line = filled((before + text).split(_BREAK), margin, margin + " " * 8, LINE_WIDTH)
            lines.append(f"{line}  // {comment}" if comment else line)
            waiting += [(child[0], depth + 1, *child[1:]) for child in reversed(children)]
        names = [f"{self._names[column]}{{{column}}}," for column in sorted(self._tested)]
        columns = filled(["constexpr Column", *names], "    ", " " * 8, LINE_WIDTH)[:-1] + ";"
        return Function(columns if names else "", "\n".join(lines))

    def _by_cases(
        self, multiway: _Multiway, after: str
    ) -> tuple[str, list[tuple[int, str, str, str]]]:
        model, (feature, cases, otherwise, missing_as) = self._model, multiway
        self.builders.add("cases")
        self._tested.add(feature)
        last, ending = list(cases)[-1], ")" + after
        children = [
            (child, f"{{{_category(model, feature, at)}, ", "}}," if at == last else "},", "")
            for at, child in cases.items()
        ]
        if missing_as is not None:
            self.builders.add("missing_as")
            ending = f", /* missing as */ {_category(model, feature, missing_as)}{ending}"
        return f"split({self._names[feature]}, {{", [
            *children,
            (otherwise, "", ending, "otherwise"),
        ]

    def _condition(self, condition: Condition) -> str:
        def joined(connective: Connective, terms: list[tuple[str, bool]]) -> tuple[str, bool]:
            sign = "&&" if connective == "and" else "||"
            self.builders.add(sign)
            texts = (f"({text})" if is_joined else text for text, is_joined in terms)
            return f"{_BREAK}{sign} ".join(texts), True

        return fold(condition, lambda test: (self._test(test), False), joined)[0]

    def _test(self, test: Test) -> str:
        self._tested.add(test.feature)
        name = self._names[test.feature]
        if test == Cut(test.feature, math.inf, negated=True, missing=True):
            self.builders.add("is_missing")
            return f"is_missing({name})"
        if isinstance(test, Cut):
            builder, number = _bound(self._model, test)
            text = f"{name} {builder} {number}"
        else:
            builder = "not_in" if test.negated else "is_in"
            members = (_category(self._model, test.feature, at) for at in test.members)
            text = f"{builder}({name}, {{{f',{_BREAK}'.join(members)}}})"
        self.builders |= {builder, "or_missing"} if test.missing else {builder}
        return f"or_missing({text})" if test.missing else text


class Listed(NamedTuple):
    splits: str
    cases: str
    n_cases: int
    leaves: str
    roots: str


def listed_nodes(model: Model, leaves: LeafText) -> Listed:
    lister = _Lister(model)
    leaf_lines: list[str] = []
    roots = []
    for tree in model.trees:
        roots.append(str(lister.add(tree, len(leaf_lines))))
        fields = [leaves.labels(tree)] + ([] if leaves.kind == "values" else [leaves.scores(tree)])
        leaf_lines += (
            f"    {{{number}, {', '.join(each)}}},"
            for number, each in enumerate(zip(*fields, strict=True))
        )
    splits, cases = "\n".join(lister.splits), "\n".join(lister.cases)
    return Listed(splits, cases, len(lister.cases), "\n".join(leaf_lines), braced(roots))


class _Lister:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._names = [name_text(column.name) for column in model.columns]
        self.splits: list[str] = []
        self.cases: list[str] = []

    def add(self, tree: Tree, first_leaf: int) -> int:
        """Lists the tree's splits, and returns its root."""
        place = (-1 - first_leaf - tree.leaf_number.astype(np.int64)).tolist()
        false_child = tree.false_child.tolist()
        splits: dict[int, _Multiway | Condition] = {}
        inside_chains: set[int] = set()
        line = len(self.splits)
        for node in np.flatnonzero(~tree.is_leaf).tolist():
            if node in inside_chains:
                continue
            place[node] = line
            split = splits[node] = _multiway(tree, node) or tree.condition(node)
            if isinstance(split, _Multiway):
                inside_chains.update(child - 1 for child in split.cases.values())
            line += 1 if isinstance(split, _Multiway) else len(tests_in(split))
        for node, split in splits.items():
            if isinstance(split, _Multiway):
                cases = {at: place[child] for at, child in split.cases.items()}
                otherwise = place[split.otherwise]
                missing = otherwise if split.missing_as is None else cases[split.missing_as]
                self._add_cases(split.feature, cases, otherwise, missing)
                continue
            ends = {HOLDS: place[node + 1], FAILS: place[false_child[node]]}
            for test, *ways in jumps_of(split):
                here = len(self.splits)
                self._add_test(test, *(ends[way] if way < 0 else here + way for way in ways))
        return int(place[0])

    def _add_test(self, test: Test, on_true: int, on_false: int) -> None:
        inside, outside = (on_false, on_true) if test.negated else (on_true, on_false)
        missing = on_true if test.missing else on_false
        if isinstance(test, Member):
            self._add_cases(test.feature, dict.fromkeys(test.members, inside), outside, missing)
            return
        sign, number = _bound(self._model, Cut(test.feature, test.threshold))
        written = float(number.replace("HUGE_VAL", "inf"))
        threshold = number_literal(written if sign == "<=" else _below(self._model, test, written))
        comment = f"{self._names[test.feature]} {sign} {number}"
        self._add_split(f"{test.feature}, {threshold}, {inside}, {outside}, {missing}", comment)

    def _add_cases(self, feature: int, cases: dict[int, int], otherwise: int, missing: int) -> None:
        self.cases += [
            f"    {{{len(self.splits)}, {_category(self._model, feature, at)}, {child}}},"
            for at, child in cases.items()
        ]
        self._add_split(f"{feature}, 0, 0, {otherwise}, {missing}", f"by {self._names[feature]}")

    def _add_split(self, fields: str, comment: str) -> None:
        self.splits.append(f"    {{{fields}}},  // {len(self.splits)}: {comment_text(comment)}")
