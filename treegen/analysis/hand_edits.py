"""What a person wrote that the model does not take as it was probably meant."""

import re
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from treegen.dsl.reader import Document
from treegen.ir import Condition, Link, Model, Tree
from treegen.ir.conditions import answer_when_present, combine, fold, is_missing, tests_in
from treegen.ir.features import FLOAT32_INTEGERS, kind_of
from treegen.ir.floats import Bools, format_number, round_nearest
from treegen.lower import leaf_text
from treegen.lower.notation import name_text
from treegen.search.regions import Search, Visit

_SPARE_VISITS = 10_000
_NOT_CODE = re.compile(r'"(?:\\.|[^"\\])*"|`(?:\\.|[^`\\])*`|#.*')
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_COMPARED_NUMBER = re.compile(rf"([<>]=?|[=!]=)\s*({_NUMBER})|(?<![\w.])({_NUMBER})\s*([<>=!]=?)")


def states_weights(model: Model) -> bool:
    """Whether any of it was learned, as far as its leaves tell."""
    return not all(np.isnan(tree.leaves.weights).all() for tree in model.trees)


class MissingValues:
    """Finds the hand-written decisions of a tree that a missing value slips past."""

    def __init__(
        self,
        model: Model,
        tree: Tree,
        search: Search,
        decisions: Bools,
        never_missing: Iterable[int],
    ) -> None:
        """`decisions` marks the leaves that a person wrote."""
        self._model, self._tree, self._search = model, tree, search
        self._others_before = np.cumsum([False, *~decisions])  # by leaf
        self._answers: Sequence[Hashable] = [row.tobytes() for row in tree.leaves.scores]
        if leaf_text.has_class_leaves(model):
            self._answers = leaf_text.leaf_classes(model, tree)
        self._settled = set(never_missing)
        self._visits_left = 4 * len(tree) + _SPARE_VISITS
        # By column: the splits that ask whether it is missing.
        self._thought_of: dict[int, list[int]] = {}
        for node in np.flatnonzero(~tree.is_leaf).tolist():
            for test in tests_in(tree.condition(node)):
                if answer_when_present(test) is not None or (test.missing and self._decides(node)):
                    self._thought_of.setdefault(test.feature, []).append(node)

    def at(self, visit: Visit) -> Iterator[str]:
        """Each column is reported once, at the first decision that it slips past."""
        if not self._decides(visit.node):
            return
        condition = self._tree.condition(visit.node)
        for column in dict.fromkeys(test.feature for test in tests_in(condition)):
            if column not in self._settled and self._slips_past(visit, condition, column):
                self._settled.add(column)
                name = name_text(self._model.columns[column].name)
                yield (
                    f"a row with {name} missing slips past this decision, since a comparison with "
                    f"a missing value is false. Add `or {name} is missing` to that comparison, or "
                    f"`and {name} is not missing` if this is meant"
                )

    def _leaves_if_true(self, node: int) -> tuple[int, int]:
        tree = self._tree
        return tree.leaf_number[node], tree.leaf_number[tree.false_child[node]]

    def _decides(self, node: int) -> bool:
        first, end = self._leaves_if_true(node)
        return bool(self._others_before[first] == self._others_before[end])

    def _slips_past(self, visit: Visit, condition: Condition, column: int) -> bool:
        tree, node, region = self._tree, visit.node, visit.on_false
        asked = self._thought_of.get(column, [])
        if region is None or bisect_left(asked, node) < bisect_left(asked, tree.subtree_end[node]):
            return False
        missing = is_missing(column, categorical=self._model.columns[column].categories is not None)
        if_it_counted = fold(
            condition,
            lambda test: replace(test, missing=True) if test.feature == column else test,
            combine,
        )
        region = self._search.restrict(region, combine("and", [missing, if_it_counted]), True)
        if region is None:
            return False
        meant = set(self._answers[slice(*self._leaves_if_true(node))])
        below = self._search.walk(tree, region, int(tree.false_child[node]))
        for end in islice(below, self._visits_left):
            self._visits_left -= 1
            is_leaf = tree.false_child[end.node] == end.node
            if is_leaf and meant != {self._answers[tree.leaf_number[end.node]]}:
                return not end.region.is_undecided
        return False


def scores_meant_as_classes(model: Model, tree: Tree) -> Iterator[tuple[int, str]]:
    link, leaves = model.output, tree.leaves
    is_boosted = isinstance(link, Link) and link.name in ("sigmoid", "softmax")
    if not is_boosted or kind_of(model.classes) != "integer" or leaves.width > 1:
        return
    values, weightless = leaves.scores[:, 0], np.isnan(leaves.weights)
    suspects = weightless & np.isin(values, model.class_array)
    if weightless.all():
        suspects &= values != 0  # which is how a tree of one rule leaves the other rows alone
    for node, value in zip(np.flatnonzero(tree.is_leaf)[suspects], values[suspects], strict=True):
        message = (
            f"`return {value:.0f}` adds {value:.0f} to the score, and does not choose the class "
            f"{value:.0f}. To force a class, return a score that outweighs the other trees, such "
            "as 1000 or -1000, and state it with `require`"
        )
        yield int(node), message


def rounded_numbers(document: Document) -> Iterator[tuple[int, str]]:
    """The lines on which float32 makes a comparison hold for other numbers than it names."""
    if document.model.precision != "float32":
        return
    for line, text in enumerate(document.source.lines(), 1):
        if text.lstrip().startswith("return"):
            continue
        for found in _COMPARED_NUMBER.finditer(code := _NOT_CODE.sub("", text)):
            operator, written = found[1] or found[4], found[2] or found[3]
            is_blurred = operator != "=" and _is_blurred(float(written), operator in ("==", "!="))
            if is_blurred and not _is_about_an_integer(document.model, code[: found.start()]):
                yield line, _about_rounding(written)
                break


def _is_blurred(value: float, is_equality: bool) -> bool:
    """Whether float32 loses a whole number's last digits. Decimals are rounded in any precision."""
    if not value.is_integer() or abs(value) < FLOAT32_INTEGERS:
        return False
    rounded = float(round_nearest(value, "float32"))
    return is_equality or value not in (rounded, float(format_number(rounded, "float32")))


def _is_about_an_integer(model: Model, before: str) -> bool:
    """Integer categories and classes are never rounded."""
    names = [feature.name for feature in model.features if feature.kind == "integer"]
    return any(word in (*names, *model.targets) for word in re.findall(r"\w+", before)[-1:])


def _about_rounding(written: str) -> str:
    gap = format_number(float(np.spacing(np.float32(min(abs(float(written)), 3e38)))))
    return (
        f"in float32 the numbers near {written} are {gap} apart, so this test cannot tell it from "
        "its neighbours. Write `precision float64` above"
    )
