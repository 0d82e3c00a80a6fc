"""The part of a tree that is drawn, on a page or in the terminal, and the words on it."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treegen.errors import TreegenError
from treegen.ir import Compound, Condition, Cut, Label, Member, Model, Tree
from treegen.ir.conditions import answer_when_present, opposite
from treegen.ir.floats import Floats
from treegen.ir.lets import sources_of
from treegen.ir.output import placed_sums
from treegen.lower.leaf_text import has_class_leaves, rounded_text
from treegen.lower.multiway import branches
from treegen.lower.notation import condition_text, label_text, let_text, name_text
from treegen.lower.phrases import shortest_bound

_LINE_WIDTH = 28
_MAX_LINES = 8
_MAX_CATEGORIES = 6


class Shown(NamedTuple):
    """A node as people see it, where a multiway split is one split."""

    node: int
    depth: int
    parent: int | None
    taken_if: Condition | None  # None at the root, and for a split's last branch
    passed_over: tuple[Condition, ...]  # for a last branch: the conditions of the others
    hidden_leaves: int  # under a split at the depth limit


def sketch(tree: Tree, max_depth: int | None) -> Iterator[Shown]:
    """Parents first, in the order of the text."""
    is_leaf = tree.is_leaf
    waiting = [Shown(0, 0, None, None, (), 0)]
    while waiting:
        shown = waiting.pop()
        node = shown.node
        if is_leaf[node]:
            yield shown
        elif shown.depth == max_depth:
            yield shown._replace(hidden_leaves=(int(tree.subtree_end[node]) - node + 1) // 2)
        else:
            yield shown
            multiway = branches(tree, node)
            conditions = tuple(each.condition for each in multiway if each.condition is not None)
            waiting += [
                Shown(child, shown.depth + 1, node, taken_if, () if taken_if else conditions, 0)
                for taken_if, child in reversed(multiway)
            ]


def gist_of(model: Model, tree: Tree, shown: Shown, weights: Floats, values: Floats) -> list[str]:
    """What a split's hidden leaves say, if a few words can tell; given the tree's own tables."""
    if model.classes is not None and has_class_leaves(model):
        here = weights[shown.node]
        is_known = tree.leaves.class_weights is not None and here.any()
        return [f"mostly {label_text(model.classes[here.argmax()])}"] if is_known else []
    first = tree.leaf_number[shown.node]
    hidden = values[first : first + shown.hidden_leaves]
    if hidden.shape[1] > 1:
        return []
    return [f"{rounded_text(hidden.min())} to {rounded_text(hidden.max())}"]


def depth_within(tree: Tree, n_nodes: int) -> int | None:
    """The greatest depth that shows at most so many nodes; None if all of them fit."""
    if len(tree) <= n_nodes:
        return None
    totals = np.cumsum(np.bincount([shown.depth for shown in sketch(tree, None)]))
    return None if totals[-1] <= n_nodes else max(0, int((totals <= n_nodes).sum()) - 1)


def check_max_depth(max_depth: int | None) -> None:
    if max_depth is not None and not (isinstance(max_depth, int | np.integer) and max_depth >= 0):
        raise TreegenError(f"max_depth must be a whole number, 0 or more, not {max_depth!r}")


def tree_title(model: Model, number: int) -> str:
    tree = model.trees[number]
    sums = placed_sums(model)
    place = sum(first <= tree.first_score for _, first in sums) - 1
    own, first = sums[place]
    title = f"tree {number}"
    if len(sums) > 1:
        title += f", in sum {name_text(own.name) if own.name else place}"
    if tree.leaves.width == own.width:
        return title
    if model.classes is None:
        return f"{title}, for {name_text(model.targets[tree.first_score - first])}"
    return f"{title}, for {label_text(model.classes[tree.first_score - first])}"


def let_lines(model: Model, trees: Sequence[Tree]) -> list[str]:
    """How the lets that these trees test are defined."""
    tested = {column for tree in trees for column in tree.feature.tolist() if column >= 0}
    tested.update(test.feature for tree in trees for test in tree.side_tests)
    sources = sources_of(model)
    needed = {source for column in tested for source in sources[column]}
    lets = (let for n, let in enumerate(model.lets, len(model.features)) if n in needed)
    return [f"let {name_text(let.name)} = {let_text(model, let)}" for let in lets]


class BranchWords(NamedTuple):
    main: str
    also: str = ""  # in small print: where missing and unseen values go


def plain(label: Label) -> str:
    """Without quotes, unless something in it cannot be seen."""
    is_visible = isinstance(label, str) and label.isprintable() and label == label.strip()
    return str(label) if is_visible else label_text(label)


def wrapped(text: str) -> list[str]:
    return [
        line
        for part in text[: 2 * _LINE_WIDTH * _MAX_LINES].split("\n")
        for line in textwrap.wrap(part, _LINE_WIDTH, max_lines=_MAX_LINES, placeholder=" …")
    ]


def split_words(model: Model, condition: Condition) -> str:
    if isinstance(condition, Compound):
        return condition_text(model, condition)
    return plain(model.columns[condition.feature].name)


def branch_words(model: Model, shown: Shown) -> BranchWords:
    taken_if, first = shown.taken_if, shown.taken_if or shown.passed_over[0]
    if isinstance(first, Compound):
        return BranchWords("no" if taken_if is None else "yes")
    test = taken_if or opposite(_any_of(shown.passed_over))
    assert not isinstance(test, Compound)
    constant = answer_when_present(test)
    if constant is not None:
        words = [["never", "missing"], ["not missing", "always"]]
        return BranchWords(words[constant][test.missing])
    if isinstance(test, Cut):
        operator, number = shortest_bound(test.threshold, model.precision)
        sign = {"<=": "≤>", "<": "<≥"}[operator][test.negated]
        return BranchWords(f"{sign} {number}", "or missing" if test.missing else "")
    return _set_words(model, test)


def _any_of(conditions: Sequence[Condition]) -> Condition:
    """The one test that holds where any branch of a split but the last is taken."""
    sets = [each for each in conditions if isinstance(each, Member)]
    if len(sets) < 2:
        return conditions[0]
    members = tuple(sorted({member for each in sets for member in each.members}))
    return replace(sets[0], members=members, missing=any(each.missing for each in sets))


def _set_words(model: Model, test: Member) -> BranchWords:
    categories = model.columns[test.feature].categories or ()
    members = list(test.members)
    also = ["missing"] if test.missing else []
    if test.negated:
        if not 0 < len(categories) - len(members) <= _MAX_CATEGORIES:
            return BranchWords("other", "or missing" if also else "")
        members = sorted(set(range(len(categories))) - set(members))
        also.insert(0, "unseen")
    names = [plain(categories[member]) for member in members[:_MAX_CATEGORIES]]
    if len(members) > _MAX_CATEGORIES:
        names.append(f"and {len(members) - _MAX_CATEGORIES:,} more")
    is_short = len(", ".join(names)) <= _LINE_WIDTH // 2
    return BranchWords((", " if is_short else ",\n").join(names), " ".join(f"or {x}" for x in also))
