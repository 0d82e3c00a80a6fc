"""A tree as functions of if/else that are shallow enough for any compiler.

CPython stops at 100 levels of indentation and clang at 256 braces, and both recurse along a chain
of `elif`s.
"""

from typing import Literal, NamedTuple

from treegen.ir import Model, Tree
from treegen.ir.structured import outline

_MAX_NESTING = 32
_MAX_DEPTH_WITH_ELIF = 200


class Statement(NamedTuple):
    keyword: Literal["if", "elif", "else", "return", "call"]
    indent: int
    node: int  # as in `structured.Line`; for a `call`, the first node of the piece to return from


def piece_name(model: Model, tree_number: int, first_node: int) -> str:
    tree = "tree" if len(model.trees) == 1 else f"tree_{tree_number}"
    return f"{tree}_from_{first_node}" if first_node else tree


def pieces_of(tree: Tree) -> dict[int, list[Statement]]:
    """The body of each function, by its first node. A piece only calls later ones."""
    # Every branch returns, so `if` does for `elif`, and does not nest in the compiler.
    flat = len(tree) > 2 * _MAX_DEPTH_WITH_ELIF and tree.depth > _MAX_DEPTH_WITH_ELIF
    pieces: dict[int, list[Statement]] = {0: []}
    open_pieces = [pieces[0]]
    for keyword, indent, node in outline(tree):
        level, depth = divmod(indent, _MAX_NESTING)
        if keyword == "return" and level and not depth:
            level, depth = level - 1, _MAX_NESTING  # a lone leaf is not worth a function
        if level == len(open_pieces):
            open_pieces[-1].append(Statement("call", _MAX_NESTING, node))
            open_pieces.append(pieces.setdefault(node, []))
        del open_pieces[level + 1 :]
        written = "if" if flat and keyword == "elif" else keyword
        open_pieces[level].append(Statement(written, depth, node))
    return pieces
