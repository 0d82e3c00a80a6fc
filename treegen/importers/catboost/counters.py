"""CatBoost's counters (CTRs): statistics of the training rows that share some categories.

A table of counts is keyed by one hash of its categories and of the answers to its tests. Several
counters read each table, with different priors or classes.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.importers.catboost.names import LOW_BITS, Vocabulary
from treegen.importers.documents import Section
from treegen.importers.imported import Indices
from treegen.importers.sample import GIVE_DATA
from treegen.ir.floats import Floats

Hashes = NDArray[np.uint64]

# From zero, each value v turns the hash h into M * (h + M * v), modulo 2^64.
_MULTIPLIER = 0x4906BA494954CB65
_VACANT = (1 << 64) - 1
_MAX_TRIALS = 20_000_000

# What a counter of each type is called in a let's name.
MEASURES = {
    "Borders": "rate",
    "Buckets": "share",
    "BinarizedTargetMeanValue": "mean",
    "FloatTargetMeanValue": "mean",
    "Counter": "frequency",
    "FeatureFreq": "frequency",
}


class Counts(NamedTuple):
    hashes: Hashes
    counts: Floats  # [entries, classes]; or a count; or a sum and a count
    n_rows: float  # what a frequency is a share of


def read_counts(table: Section) -> Counts:
    flat, stride = table.values("hash_map"), table.count("hash_stride")
    if stride < 2 or not flat or len(flat) % stride:
        raise table.error("hash_map", "must hold a hash and its counts for each entry")
    try:
        hashes = np.array([int(each) for each in flat[::stride]], np.uint64)
    except (ValueError, TypeError, OverflowError):
        raise table.error("hash_map", "holds a hash that is no 64-bit number") from None
    del flat[::stride]
    counts = Section({"hash_map": flat}, table.place).numbers("hash_map").reshape(len(hashes), -1)
    filled = hashes != _VACANT
    return Counts(hashes[filled], counts[filled], table.number("counter_denominator"))


def lone_hashes(counts: Counts) -> set[int]:
    """The categories' own hashes, in a table whose only key is one feature."""
    inverse = pow(_MULTIPLIER, -2, 1 << 64)
    return {each * inverse & LOW_BITS for each in counts.hashes.tolist()}


def grades_of(counter: Section, table: Counts) -> Indices:
    """How many of the counter's borders each entry is above, and last an unseen combination."""
    counts = np.vstack([table.counts, np.zeros(table.counts.shape[1])])
    kind, target = counter.text("ctr_type"), counter.count("target_border_idx")
    if kind not in MEASURES:
        raise counter.error("ctr_type", f"{kind!r} is not supported")
    if MEASURES[kind] == "frequency":
        part, whole = counts[:, 0], np.full(len(counts), table.n_rows)
    elif MEASURES[kind] == "mean":
        part, whole = counts[:, 0], counts[:, -1]
    else:
        classes = slice(target, target + 1) if kind == "Buckets" else slice(target + 1, None)
        part, whole = counts[:, classes].sum(axis=1), counts.sum(axis=1)
    keys = ("prior_numerator", "prior_denomerator", "shift", "scale")  # as CatBoost spells them
    with np.errstate(all="ignore"):  # in float32, step by step as CatBoost does
        above, below, shift, scale = (np.float32(counter.number(key)) for key in keys)
        ratio = (part.astype(np.float32) + above) / (whole.astype(np.float32) + below)
        values = (ratio + shift) * scale
        borders = counter.numbers("borders").astype(np.float32)
    if not (borders[:-1] <= borders[1:]).all():
        raise counter.error("borders", "must ascend")
    return np.where(np.isnan(values), 0, np.searchsorted(borders, values)).astype(np.int64)


def combinations_in(
    table: Counts,
    features: Sequence[int],
    n_tests: int,
    vocabularies: Mapping[int, Vocabulary],
    names: Sequence[str],
) -> Indices:
    """For each entry, its categories' hashes and then its tests' answers.

    Every entry must be found, or a known category would silently be taken for an unseen one.
    """
    own = [vocabularies[column] for column in features]
    answers = [np.array([[0], [1]])] * n_tests
    attempts = [
        [*(_as_part(each.known or each.texts_of) for each in own), *answers],
        [*(_as_part(each.texts_of) for each in own), *answers],
    ]
    if len(rows := [each.row_hashes for each in own if each.row_hashes is not None]) == len(own):
        import pandas as pd

        distinct = pd.DataFrame(np.column_stack(rows)).drop_duplicates().to_numpy()
        attempts.insert(0, [distinct, *answers])
    found = np.full((len(table.hashes), len(own) + n_tests), -1)
    for parts in attempts:
        if (waiting := found[:, 0] < 0).any():
            found[waiting] = _solve(table.hashes[waiting], parts)
    if n_lost := int((found[:, 0] < 0).sum()):
        raise TreegenError(
            f"{n_lost:,} of the {len(found):,} entries in CatBoost's table for "
            f"{' with '.join(repr(names[column]) for column in features)} match no category at "
            f"hand: {GIVE_DATA}, all of them, as they went into training"
        )
    for vocabulary, hashes in zip(own, found.T, strict=False):
        vocabulary.known.update(hashes.tolist())
    return found


def _as_part(hashes: set[int] | Mapping[int, object]) -> Indices:
    return np.array(sorted(hashes), np.int64).reshape(-1, 1)


def _solve(hashes: Hashes, parts: Sequence[Indices]) -> Indices:
    """For each hash, a row of each part that side by side give it, or else -1s.

    The hash is a weighted sum, so the search meets in the middle: sums over some of the parts are
    held against what remains of each hash once the other parts are taken away.
    """
    width = sum(part.shape[1] for part in parts)
    weights = iter(pow(_MULTIPLIER, width + 1 - n, 1 << 64) for n in range(width))
    terms = [
        # A category's hash is widened with its sign.
        part.astype(np.int32).astype(np.uint64) @ np.fromiter(weights, np.uint64, part.shape[1])
        for part in parts
    ]
    found = np.full((len(hashes), width), -1)
    added: list[int] = []
    taken: list[int] = []
    shapes = [1], [len(hashes)]
    for n in sorted(range(len(parts)), key=lambda n: -len(parts[n])):
        is_taken = math.prod(shapes[1]) < math.prod(shapes[0])
        (taken if is_taken else added).append(n)
        shapes[is_taken].append(len(parts[n]))
    if not all(0 < math.prod(shape) <= _MAX_TRIALS for shape in shapes):
        return found
    sums, rests = np.zeros(1, np.uint64), hashes
    for n in added:
        sums = np.add.outer(sums, terms[n]).ravel()
    for n in taken:
        rests = np.subtract.outer(rests, terms[n]).ravel()
    order = np.argsort(sums)
    nearest = order[np.searchsorted(sums[order], rests).clip(max=len(sums) - 1)]
    hits = np.flatnonzero(sums[nearest] == rests)
    _, *added_rows = np.unravel_index(nearest[hits], shapes[0])
    entries, *taken_rows = np.unravel_index(hits, shapes[1])
    rows = dict(zip(added + taken, added_rows + taken_rows, strict=True))
    found[entries] = np.hstack([part[rows[n]] for n, part in enumerate(parts)])
    return found
