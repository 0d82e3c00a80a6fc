"""Whether two ensembles over the same columns can differ, and by how much."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from treegen.ir import Model, Tree
from treegen.ir.floats import Bools, Floats
from treegen.proofs.hunt import Clock, GaveUp, Hunt, Refuted
from treegen.proofs.scores import Half, Rounding, unit
from treegen.search.overlay import name_subtrees

_CELLS_TO_TRY = 50
_EDITED_BY_HAND = 20  # trees; the largest change between unrelated models is out of reach

Pair = tuple[Tree | None, Tree | None]


class Comparison(NamedTuple):
    is_equivalent: bool
    rows: list[Floats]  # on which they may differ
    ceiling: float | None = None  # no raw score changes by more, but for rounding
    reason: str | None = None  # for leaving it undecided


def paired_trees(old: Model, new: Model) -> tuple[list[Pair], list[Pair]]:
    """The trees that were edited, added or removed; and those that are the same, in one order."""
    names: dict[Hashable, int] = {}

    def name_of(tree: Tree) -> tuple[int, int]:
        return tree.first_score, name_subtrees(tree, [*map(bytes, tree.leaves.scores)], names)[0]

    first, second = ([name_of(tree) for tree in model.trees] for model in (old, new))
    is_in_step = (
        len(first) == len(second) and sum(map(tuple.__ne__, first, second)) <= _EDITED_BY_HAND
    )
    if is_in_step:
        blocks = [(n, n + 1, n, n + 1) for n in range(len(first))]
    else:
        blocks = [each[1:] for each in SequenceMatcher(None, first, second).get_opcodes()]
    edited: list[Pair] = []
    same: list[Pair] = []
    for a, b, c, d in blocks:
        pairs = zip_longest(old.trees[a:b], new.trees[c:d])
        (same if first[a:b] == second[c:d] else edited).extend(_by_scores(pairs))
    return edited, same


def _by_scores(pairs: Iterator[Pair]) -> Iterator[Pair]:
    for before, after in pairs:
        if before and after and before.score_columns != after.score_columns:
            yield from ((before, None), (None, after))
        else:
            yield before, after


def compare(
    models: tuple[Model, Model],
    pairs: tuple[list[Pair], list[Pair]],
    differs: Callable[[Floats], Bools],
    seconds: float,
    *,
    is_known_to_differ: bool,
) -> Comparison:
    """For models with the same base, divisors and output."""
    (old, _), (edited, same) = models, pairs
    if is_known_to_differ and len(edited) > _EDITED_BY_HAND:
        return Comparison(False, [])
    hunt, rounding = Hunt(old, None, differs, Clock(seconds)), Rounding(models)
    rows = []
    try:
        for pair in edited:
            hunt.add(*pair)
        hunt.add_unchanged([tree for tree, _ in same if tree])
        if not is_known_to_differ:
            _find_a_difference(hunt, rounding, old.n_scores)
            return Comparison(True, [])
    except Refuted as refuted:
        rows.append(refuted.row)
    except GaveUp as reason:
        return Comparison(False, [], None, None if is_known_to_differ else str(reason))
    low, high = (each / old.divisors for each in hunt.reach([0.0] * old.n_scores))
    ceilings = {(score, 1): most for score, most in enumerate(high.tolist())}
    ceilings |= {(score, -1): -least for score, least in enumerate(low.tolist())}
    largest = 0.0
    for (score, sign), ceiling in sorted(ceilings.items(), key=lambda each: -each[1]):
        weights = unit(old.n_scores, score, sign)
        if ceiling > largest and 1 < len(edited) <= _EDITED_BY_HAND:
            with suppress(GaveUp):
                row = hunt.maximise(rounding, weights)
                rows += [] if row is None else [row]
        largest = max(largest, min(ceiling, hunt.ceilings.get(tuple(weights), ceiling)))
    return Comparison(False, rows, largest)


def _find_a_difference(hunt: Hunt, rounding: Rounding, n_scores: int) -> None:
    suspects = [np.asarray(partition.changes.any(axis=1)) for partition in hunt.partitions]
    pairs = zip(hunt.partitions, suspects, strict=True)
    cells = [partition.cells[n] for partition, mask in pairs for n in np.flatnonzero(mask)]
    for cell in cells[:_CELLS_TO_TRY]:
        hunt.try_region(cell.region)
    if cells:
        ways = (unit(n_scores, score, sign) for score in range(n_scores) for sign in (1, -1))
        hunt.solve(rounding, [[Half(way, 0.0, is_strict=True)] for way in ways], suspects)
