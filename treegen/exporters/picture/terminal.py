"""A tree drawn in characters."""

from collections.abc import Iterator
from typing import NamedTuple

from treegen.exporters.picture.sketch import Shown, gist_of, sketch
from treegen.ir import Compound, Condition, Model, Tree
from treegen.ir.conditions import opposite
from treegen.ir.tree import LEAF
from treegen.lower import leaf_text
from treegen.lower.multiway import node_weights
from treegen.lower.notation import condition_text, name_text

_LONGEST_STAIRCASE = 16  # a longer `elif` chain is a list, or its margins would fill the screen


class Line(NamedTuple):
    guides: str
    test: str
    answer: str = ""
    comment: str = ""
    class_position: int | None = None

    def __str__(self) -> str:
        return self.guides + self.test + self.answer + self.comment


def draw(model: Model, tree: Tree, max_depth: int | None) -> Iterator[Line]:
    texts, evidence = leaf_text.leaf_answers(model, tree), leaf_text.leaf_evidence(tree, model)
    classes = leaf_text.leaf_classes(model, tree) if leaf_text.has_class_leaves(model) else None
    is_leaf, weights, values = tree.is_leaf, node_weights(tree), leaf_text.leaf_values(model, tree)
    margins: dict[int | None, str] = {}  # before the lines of each split's branches
    listed = _in_long_chains(tree)
    for shown in sketch(tree, max_depth):
        margin = margins.get(shown.parent, "")
        is_listed = shown.parent in listed
        if _continues_rules(tree, shown, is_listed):
            margins[shown.node] = margin
            continue
        is_last = shown.taken_if is None
        guides = margin + ("└── " if is_last else "├── ") if shown.depth else ""
        margins[shown.node] = margin + ("    " if is_last else "│   ") if shown.depth else ""
        test = "otherwise" if is_listed and is_last else _test_text(model, shown)
        if is_leaf[shown.node]:
            leaf = int(tree.leaf_number[shown.node])
            comment = f" ({evidence[leaf]})" if evidence[leaf] else ""
            position = None if classes is None else classes[leaf]
            yield Line(guides, f"{test} -> ", texts[leaf], comment, position)
        elif shown.hidden_leaves:
            gist = gist_of(model, tree, shown, weights, values)
            comment = ", ".join([f" ... {shown.hidden_leaves:,} leaves", *gist])
            yield Line(guides, test, comment=comment)
        elif shown.depth:
            yield Line(guides, test)


def _in_long_chains(tree: Tree) -> set[int]:
    """The splits of the `elif` chains that make too many tests. A multiway split makes one."""
    chains: dict[int, list[int]] = {}  # by the node that follows the splits so far
    for shown in sketch(tree, None):
        if shown.passed_over and shown.parent is not None:
            chains[shown.node] = chains.pop(shown.parent, [])
            chains[shown.node].append(shown.parent)
    return {node for chain in chains.values() if len(chain) > _LONGEST_STAIRCASE for node in chain}


def _continues_rules(tree: Tree, shown: Shown, is_listed: bool) -> bool:
    """A list of `and`/`or` rules stays a list, of which the first that holds is taken."""
    if not shown.passed_over or shown.hidden_leaves or tree.feature[shown.node] == LEAF:
        return False
    both = shown.passed_over[0], tree.condition(shown.node)
    return is_listed or all(isinstance(each, Compound) for each in both)


def _test_text(model: Model, shown: Shown) -> str:
    if not shown.depth:
        return "always"
    if shown.taken_if is not None:
        return _brief(model, shown.taken_if)
    first, *others = shown.passed_over
    return "otherwise" if others or isinstance(first, Compound) else _brief(model, opposite(first))


def _brief(model: Model, condition: Condition) -> str:
    text = condition_text(model, condition)
    if isinstance(condition, Compound):
        return text
    repetition = f" or {name_text(model.columns[condition.feature].name)} is missing"
    return text.removesuffix(repetition) + " or missing" if text.endswith(repetition) else text
