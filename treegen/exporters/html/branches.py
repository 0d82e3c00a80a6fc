"""A tree as the page lists it: a row for the whole, and one for each `if`, `elif` and `else`."""

import math
import unicodedata
from typing import NamedTuple

import numpy as np

from treegen.ir import Model, Tree
from treegen.ir.comments import NO_COMMENT, Comment
from treegen.ir.floats import Floats
from treegen.lower import leaf_text
from treegen.lower.multiway import node_weights
from treegen.lower.notation import condition_text
from treegen.lower.statements import outline

_MOST_SHARES = 10  # of one branch
_JOINERS = "\u200c\u200d"  # unseen too, but Persian words and emoji are spelt with them


class Branch(NamedTuple):
    """templates/html/branches.js.j2 reads these by position."""

    level: int
    test: str  # empty for the whole tree and for an `else`
    answer: str  # empty unless it ends in a leaf
    evidence: str
    shares: list[tuple[int, float]]  # each class's position and share, the largest first
    comment: str


def branches_of(model: Model, tree: Tree) -> list[Branch]:
    describer = _Describer(model, tree)
    rows = [describer.branch(0, "", 0, tree.heading)]
    for keyword, indent, node in outline(tree):
        if keyword == "else":
            rows.append(describer.branch(indent + 1, "", node, NO_COMMENT))
        elif keyword != "return":
            test = condition_text(model, tree.condition(node))
            comment = tree.comments.get(node, NO_COMMENT)
            rows.append(describer.branch(indent + 1, test, node + 1, comment))
    return rows


def comment_words(*comments: Comment) -> str:
    """Line by line, with an escape for each character that could hide or reorder others."""
    lines = (line.lstrip("#").strip() for comment in comments for line in comment.lines)
    return "\n".join("".join(map(_visible, line)) for line in lines).strip()


def _visible(char: str) -> str:
    if char.isprintable() or char in _JOINERS:
        return char
    return " " if char == "\t" or unicodedata.category(char) == "Zs" else ascii(char)[1:-1]


class _Describer:
    def __init__(self, model: Model, tree: Tree) -> None:
        self._tree, self._is_leaf = tree, tree.is_leaf
        self._weights = node_weights(tree)
        self._answers = leaf_text.leaf_answers(model, tree)
        self._evidence = leaf_text.leaf_evidence(tree, model)
        self._values = leaf_text.leaf_values(model, tree)
        self._has_classes = leaf_text.has_class_leaves(model)

    def branch(self, level: int, test: str, node: int, comment: Comment) -> Branch:
        """`node` is where the branch leads."""
        tree = self._tree
        has_class_weights = tree.leaves.class_weights is not None
        if not self._is_leaf[node]:
            weights = self._weights[node]
            evidence = f"n = {leaf_text.weight_text(weights.sum())}" if weights.any() else ""
            shares = _shares(weights) if self._has_classes and has_class_weights else []
            return Branch(level, test, "", evidence, shares, comment_words(comment))
        leaf = int(tree.leaf_number[node])
        evidence = self._evidence[leaf]
        if node in tree.defaults:
            evidence = "default"
        elif has_class_weights and not evidence:
            evidence = "decision"
        shares = _shares(self._values[leaf]) if self._has_classes else []
        words = comment_words(comment, tree.comments.get(node, NO_COMMENT))
        return Branch(level, test, self._answers[leaf], evidence, shares, words)


def _shares(amounts: Floats) -> list[tuple[int, float]]:
    """Rounded, to keep the page small, but never to 1 from below."""
    total = float(amounts.sum())
    if not 0 < total < math.inf or amounts.min() < 0:
        return []
    largest = np.argsort(-amounts, kind="stable")[:_MOST_SHARES]
    shares = zip(largest.tolist(), (amounts[largest] / total).tolist(), strict=True)
    return [
        (position, 1 if share == 1 else min(max(round(share, 4), 0.0001), 0.9999))
        for position, share in shares
        if share
    ]
