"""A model as one graph in which each vertex is a leaf or makes a single test.

A tree's nodes keep their order. A compound condition, or a set too sparse to store as bits, adds
vertices that jump to the split's two children, so no subtree is copied.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.ir import Condition, Cut, Feature, Member, Model, Test, Tree
from treegen.lower.jumps import FAILS, HOLDS, jumps_of

# A category's key: these two, then one for each of the feature's codes, in ascending order.
MISSING_KEY, FIRST_CATEGORY_KEY = 1, 2  # 0 is for an unseen category
NO_SET = -1
# Past this many bits for each member, a search takes less room than a set of bits.
_BITS_A_MEMBER = 256


class Vertex(NamedTuple):
    feature: int  # LEAF at a leaf
    left: int  # where `x <= threshold`, or where the set's bit is 0
    right: int
    threshold: float = 0.0  # a key, if the feature is a category
    missing_left: bool = False
    set_number: int = NO_SET


_VERTEX = np.dtype(list(zip(Vertex._fields, ["i4", "i4", "i4", "f8", "?", "i4"], strict=True)))


@dataclass(frozen=True)
class Graph:
    trees: tuple[Tree, ...]
    vertices: np.recarray  # with the fields of Vertex; tree after tree, each with its root first
    starts: NDArray[np.intp]  # tree n has the vertices from starts[n] up to starts[n + 1]
    sets: tuple[bytes, ...]  # a bit for each key, the lowest first

    @property
    def set_bytes(self) -> NDArray[np.int64]:
        """By vertex; 0 where it tests no set."""
        return np.asarray(np.take([*map(len, self.sets), 0], self.vertices.set_number))


def build_graph(model: Model, trees: tuple[Tree, ...]) -> Graph:
    builder = _Builder(model.columns)
    parts = [builder.vertices_of(tree) for tree in trees]
    sizes = [len(part) for part in parts]
    starts = np.cumsum([0, *sizes])
    vertices = np.concatenate(parts).view(np.recarray)
    for child in (vertices.left, vertices.right):
        child += np.repeat(starts[:-1], sizes)
    return Graph(trees, vertices, starts, tuple(builder.sets))


class _Builder:
    def __init__(self, features: tuple[Feature, ...]) -> None:
        self.sets: dict[bytes, int] = {}
        self._features = features
        self._keys_by_position: dict[int, NDArray[np.intp]] = {}
        self._vertices: dict[int, Vertex] = {}  # of the current tree, but for its plain nodes
        self._count = 0

    def vertices_of(self, tree: Tree) -> NDArray[np.void]:
        self._vertices, self._count = {}, len(tree)
        for node, condition in tree.side_table.items():
            self._add_condition(node, condition, node + 1, int(tree.false_child[node]))
        vertices = np.empty(self._count, _VERTEX)
        nodes = vertices[: len(tree)]
        nodes["feature"], nodes["set_number"] = tree.feature, NO_SET
        nodes["threshold"], nodes["missing_left"] = tree.threshold, tree.missing
        nodes["left"], nodes["right"] = np.arange(len(tree)) + ~tree.is_leaf, tree.false_child
        vertices[list(self._vertices)] = list(self._vertices.values())
        return vertices

    def _reserve(self) -> int:
        self._count += 1
        return self._count - 1

    def _add_condition(self, at: int, condition: Condition, on_true: int, on_false: int) -> None:
        jumps = jumps_of(condition)
        places = [at, *(self._reserve() for _ in jumps[1:])]
        ends = {HOLDS: on_true, FAILS: on_false}
        for number, jump in enumerate(jumps):
            exits = (ends[way] if way in ends else places[number + way] for way in jump[1:])
            self._add_test(places[number], jump.test, *exits)

    def _add_test(self, at: int, test: Test, on_true: int, on_false: int) -> None:
        inside, outside = (on_false, on_true) if test.negated else (on_true, on_false)
        missing_inside = test.missing != test.negated
        if isinstance(test, Cut):
            vertex = Vertex(test.feature, inside, outside, test.threshold, missing_inside)
            self._vertices[at] = vertex
            return
        keys = self._keys_of(test) + [MISSING_KEY] * missing_inside
        n_keys = FIRST_CATEGORY_KEY + len(self._features[test.feature].codes)
        if not keys:
            self._vertices[at] = Vertex(test.feature, outside, inside, threshold=n_keys - 1)
        elif n_keys > _BITS_A_MEMBER * (len(keys) + 1):
            self._add_search(at, test.feature, keys, inside, outside)
        else:
            is_false = np.full(n_keys, not test.negated)
            is_false[keys] = test.negated
            bits = np.packbits(is_false, bitorder="little").tobytes()
            number = self.sets.setdefault(bits, len(self.sets))
            self._vertices[at] = Vertex(test.feature, on_true, on_false, set_number=number)

    def _keys_of(self, test: Member) -> list[int]:
        if test.feature not in self._keys_by_position:
            ranks = self._features[test.feature].codes.argsort().argsort()
            self._keys_by_position[test.feature] = FIRST_CATEGORY_KEY + ranks
        keys: list[int] = self._keys_by_position[test.feature][list(test.members)].tolist()
        return keys

    def _add_search(
        self, at: int, feature: int, keys: list[int], inside: int, outside: int
    ) -> None:
        """A binary search. A key is in the set if it is above an odd number of the bounds."""
        bounds = sorted(set(keys) ^ {key - 1 for key in keys})
        waiting = [(at, 0, len(bounds))]
        while waiting:
            at, low, high = waiting.pop()
            middle = (low + high) // 2
            children = []
            for first, end in ((low, middle), (middle + 1, high)):
                if first == end:
                    children.append(inside if first % 2 else outside)
                else:
                    children.append(self._reserve())
                    waiting.append((children[-1], first, end))
            self._vertices[at] = Vertex(feature, children[0], children[1], bounds[middle])
