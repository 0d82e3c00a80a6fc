"""The `else` leaves that end a multiway fan only to answer for categories that it does not name."""

from treegen.ir import Member, Model, Tree
from treegen.ir.structured import branches, node_weights


def fallback_leaves(model: Model, tree: Tree) -> dict[int, int]:
    """The first test of its fan, by the node of each such leaf. It is normal for it to get no rows.

    Either the fan names every category, or the leaf only repeats the weights of the whole fan.
    """
    sets = {node: test for node, test in tree.side_table.items() if isinstance(test, Member)}
    if not sets:
        return {}
    is_leaf, own_weight = tree.is_leaf, node_weights(tree).sum(axis=1)
    found: dict[int, int] = {}
    seen: set[int] = set()
    for first, test in sets.items():
        if first in seen:
            continue
        *named, last = (branch.child for branch in branches(tree, first))
        seen.update(child - 1 for child in named)
        if len(named) < 2 or not is_leaf[last]:
            continue
        members = {member for child in named for member in sets[child - 1].members}
        names_all = len(members) == len(model.features[test.feature].codes)
        repeats_fan = own_weight[last] == 0 and tree.leaves.weights[tree.leaf_number[last]] > 0
        if names_all or repeats_fan:
            found[last] = first
    return found
