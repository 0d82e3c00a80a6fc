"""The ways in which a table can give a wanted value. A set of entries is the bits of an integer."""

import itertools
import math
import random
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from treegen.ir import Member, Model, Table, Test
from treegen.ir.conditions import is_missing, opposite, tests_in
from treegen.ir.floats import round_nearest
from treegen.search.boxes import Box, Choice, Span, answer_in, values_in

Way = tuple[list[Test], Span]  # tests of the keys, and the one value that they then give

_REMEMBERED = 1024


class Options(NamedTuple):
    """What a box leaves of a table."""

    entries: int
    parts: list[Sequence[int]]  # by key: answers, or positions with one past the last for unseen
    n_defaults: int  # combinations that are not listed, if the default is wanted
    missing_keys: list[int]

    @property
    def size(self) -> int:
        return self.entries.bit_count() + self.n_defaults + len(self.missing_keys)


class Lookup:
    def __init__(self, model: Model, column: int, table: Table) -> None:
        self._model, self._column, self._table = model, column, table
        ascending = sorted(table.entries, key=lambda entry: entry[1])
        self._combinations = [combination for combination, _ in ascending]
        self._listed = frozenset(self._combinations)
        numbers = [table.default, *(value for _, value in ascending)]
        self._default, *self._values = round_nearest(numbers, model.precision).tolist()
        self._entries_with: list[dict[int, list[int]]] = [{} for _ in table.keys]  # by key and part
        for entry, combination in enumerate(self._combinations):
            for by_part, part in zip(self._entries_with, combination, strict=True):
                by_part.setdefault(part, []).append(entry)
        self._allowed = lru_cache(_REMEMBERED)(self._allowed_by)
        self._way = lru_cache(_REMEMBERED)(self._way_to)

    def options(self, box: Box) -> Options:
        columns, wanted = self._model.columns, box[self._column]
        assert isinstance(wanted, Span)
        entries, parts, missing_keys = -1, [], []
        for number, key in enumerate(self._table.keys):
            if isinstance(key, int):
                values = values_in(columns, box, key)
                missing_keys += [key] if wanted.missing and values.missing else []
                own, allowed = self._allowed(number, values)
            else:
                own, allowed = self._allowed(number, answer_in(columns, box, key))
            entries &= allowed
            parts.append(own)
        above = -math.inf if wanted.above is None else wanted.above
        first = 0 if wanted.above is None else bisect_right(self._values, above)
        end = max(first, bisect_right(self._values, wanted.upto))
        n_defaults = 0
        if (wanted.above is None or above < self._default) and self._default <= wanted.upto:
            n_defaults = math.prod(map(len, parts)) - entries.bit_count()
        return Options(entries & ((1 << end) - (1 << first)), parts, n_defaults, missing_keys)

    def _allowed_by(self, key: int, values: object) -> tuple[Sequence[int], int]:
        """The key's parts and their entries, given its categories or its test's answer."""
        parts = [0, 1] if values is None else [int(values is True)]
        if isinstance(values, Choice):
            column = self._table.keys[key]
            assert isinstance(column, int)
            parts = [*values.positions, *[len(self._model.columns[column].codes)] * values.unseen]
        bits = bytearray(len(self._values) // 8 + 1)
        for part in parts:
            for entry in self._entries_with[key].get(part, ()):
                bits[entry >> 3] |= 1 << (entry & 7)
        return parts, int.from_bytes(bits, "little")

    def ways(self, options: Options, near: float | None, chance: random.Random) -> Iterator[Way]:
        """The values nearest to `near` come first, or else any entry does."""
        entries = options.entries
        order: Iterator[int]
        if near is None:
            start, default_is_best = chance.randrange(entries.bit_length() or 1), False
            lower = entries % (1 << start)
            order = itertools.chain(_ascending(entries - lower), _descending(lower))
        else:
            # The wanted values all lie on one side of it.
            is_above = entries and self._values[entries.bit_length() - 1] > near
            outwards = _ascending if is_above else _descending
            order, best = outwards(entries), next(outwards(entries), None)
            distance = math.inf if best is None else abs(self._values[best] - near)
            default_is_best = abs(self._default - near) < distance
        listed = (self._way(self._combinations[entry], self._values[entry]) for entry in order)
        others = itertools.product(*options.parts) if options.n_defaults else ()
        defaults = (self._way(each, self._default) for each in others if each not in self._listed)
        yield from itertools.chain(*([defaults, listed] if default_is_best else [listed, defaults]))
        for key in options.missing_keys:
            yield [is_missing(key, categorical=True)], Span.of(math.nan, self._model.precision)

    def _way_to(self, combination: tuple[int, ...], value: float) -> Way:
        tests = entry_tests(self._model, self._table, combination)
        return tests, Span.of(value, self._model.precision)


def _ascending(bits: int) -> Iterator[int]:
    while bits:
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1


def _descending(bits: int) -> Iterator[int]:
    while bits:
        yield (highest := bits.bit_length() - 1)
        bits ^= 1 << highest


def entry_tests(model: Model, table: Table, combination: Sequence[int]) -> list[Test]:
    """They all hold where the keys are so. A position past the last is an unseen category."""
    tests: list[Test] = []
    for key, part in zip(table.keys, combination, strict=True):
        if not isinstance(key, int):
            tests += [key] if part else tests_in(opposite(key))
        elif part < (count := len(model.columns[key].codes)):
            tests.append(Member(key, (int(part),)))
        else:
            tests.append(Member(key, tuple(range(count)), negated=True))
    return tests
