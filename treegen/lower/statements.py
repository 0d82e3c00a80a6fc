"""A tree as if/elif/else statements, whole or cut into subroutines that any compiler can bear.

CPython stops at 100 levels of indentation and clang at 256 braces, both recurse along a chain of
`elif`s, and an optimiser's time grows faster than a function's length.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from treegen.ir import Model, Tree


class FunctionLimits(NamedTuple):
    """What one function of a language may hold."""

    nesting: int = 32
    depth_with_elif: int = 200  # a deeper tree has `if` for `elif`
    nodes_of_a_whole_tree: int = 2048
    nodes_of_a_subroutine: tuple[int, int] = (32, 512)  # the fewest and the most


class Line(NamedTuple):
    """One line of the tree as source code. Lines come in the order of the nodes."""

    keyword: Literal["if", "elif", "else", "return"]
    indent: int
    node: int  # the split of an `if` or `elif`; the leaf of a `return` and of the `else` above it


def outline(tree: Tree) -> Iterator[Line]:
    is_false_child = False
    nodes = zip(tree.is_leaf.tolist(), tree.nesting.tolist(), strict=True)
    for node, (is_leaf, nesting) in enumerate(nodes):
        if not is_leaf:
            yield Line("elif" if is_false_child else "if", nesting, node)
        elif is_false_child:
            yield Line("else", nesting, node)
            yield Line("return", nesting + 1, node)
        else:
            yield Line("return", nesting, node)
        is_false_child = is_leaf


class Statement(NamedTuple):
    keyword: Literal["if", "elif", "else", "return", "call"]
    indent: int
    node: int  # as in `Line`; for a `call`, the first node of the subroutine to return from


class _Open(NamedTuple):
    statements: list[Statement]
    indent: int  # of its first node, in the whole tree
    end: int  # the first node past it


def subroutine_name(model: Model, tree_number: int, first_node: int) -> str:
    tree = "tree" if len(model.trees) == 1 else f"tree_{tree_number}"
    return f"{tree}_from_{first_node}" if first_node else tree


def subroutines_of(tree: Tree, limits: FunctionLimits) -> dict[int, list[Statement]]:
    """The body of each function, by its first node. A subroutine only calls later ones."""
    # Every branch returns, so `if` does for `elif`, and does not nest in the compiler.
    flat = tree.depth > limits.depth_with_elif
    subtrees = _subtrees_to_set_apart(tree, limits)
    subroutines: dict[int, list[Statement]] = {0: []}
    open_subroutines = [_Open(subroutines[0], 0, len(tree))]
    for keyword, indent, node in outline(tree):
        while node >= open_subroutines[-1].end:
            open_subroutines.pop()
        statements, first_indent, _ = open_subroutines[-1]
        depth = indent - first_indent
        if node in subtrees or (keyword == "if" and depth == limits.nesting):
            if keyword == "elif":
                statements.append(Statement("else", depth, node))
            statements.append(Statement("call", depth + (keyword == "elif"), node))
            subroutines[node] = [Statement("if", 0, node)]
            open_subroutines.append(_Open(subroutines[node], indent, int(tree.subtree_end[node])))
        else:
            written = "if" if flat and keyword == "elif" else keyword
            statements.append(Statement(written, depth, node))
    return subroutines


def _subtrees_to_set_apart(tree: Tree, limits: FunctionLimits) -> set[int]:
    """In a large tree, the largest subtrees that have the size of a subroutine."""
    if len(tree) <= limits.nodes_of_a_whole_tree:
        return set()
    fewest, most = limits.nodes_of_a_subroutine
    sizes = tree.subtree_end - np.arange(len(tree))
    too_large = np.flatnonzero(sizes > most)
    children = np.concatenate([too_large + 1, tree.false_child[too_large]])
    return set(children[(sizes[children] >= fewest) & (sizes[children] <= most)].tolist())
