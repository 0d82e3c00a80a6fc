"""A tree drawn in characters."""

from collections.abc import Iterator
from typing import NamedTuple

from treegen.exporters.picture.sketch import Shown, gist_of, sketch
from treegen.ir import Compound, Condition, Model, Tree
from treegen.ir.conditions import opposite
from treegen.lower import leaf_text
from treegen.lower.multiway import node_weights
from treegen.lower.notation import condition_text, name_text


class Line(NamedTuple):
    guides: str
    question: str
    answer: str = ""
    comment: str = ""
    class_position: int | None = None

    def __str__(self) -> str:
        return self.guides + self.question + self.answer + self.comment


def draw(model: Model, tree: Tree, max_depth: int | None) -> Iterator[Line]:
    texts, evidence = leaf_text.leaf_answers(model, tree), leaf_text.leaf_evidence(tree)
    classes = leaf_text.leaf_classes(model, tree) if leaf_text.has_class_leaves(model) else None
    is_leaf, weights, values = tree.is_leaf, node_weights(tree), leaf_text.leaf_values(model, tree)
    margins: dict[int | None, str] = {}  # before the lines of each split's branches
    for shown in sketch(tree, max_depth):
        margin = margins.get(shown.parent, "")
        if _continues_rules(tree, shown):
            margins[shown.node] = margin
            continue
        is_last = shown.taken_if is None
        guides = margin + ("└── " if is_last else "├── ") if shown.depth else ""
        margins[shown.node] = margin + ("    " if is_last else "│   ") if shown.depth else ""
        question = _question(model, shown)
        if is_leaf[shown.node]:
            leaf = int(tree.leaf_number[shown.node])
            comment = f" ({evidence[leaf]})" if evidence[leaf] else ""
            position = None if classes is None else classes[leaf]
            yield Line(guides, f"{question} -> ", texts[leaf], comment, position)
        elif shown.hidden_leaves:
            gist = gist_of(model, tree, shown, weights, values)
            comment = ", ".join([f" ... {shown.hidden_leaves:,} leaves", *gist])
            yield Line(guides, question, comment=comment)
        elif shown.depth:
            yield Line(guides, question)


def _continues_rules(tree: Tree, shown: Shown) -> bool:
    """A list of `and`/`or` rules stays a list, of which the first that holds is taken."""
    follows_a_rule = any(isinstance(each, Compound) for each in shown.passed_over[:1])
    is_a_rule = isinstance(tree.side_table.get(shown.node), Compound)
    return follows_a_rule and is_a_rule and not shown.hidden_leaves


def _question(model: Model, shown: Shown) -> str:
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
