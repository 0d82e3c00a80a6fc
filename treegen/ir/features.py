"""A model's inputs, and how categories are written in a numeric row."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from treegen.ir.floats import Floats, Ints

Label = str | int | bool
Kind = Literal["number", "text", "integer", "boolean"]

UNSEEN_CODE = -0.5  # no category has a fractional code
FLOAT32_INTEGERS = 1 << 24  # below this, no two integers round to the same float32


def kind_of(values: tuple[Label, ...] | None) -> Kind:
    """The type of a list of categories or classes; no list means a number."""
    if values is None:
        return "number"
    if isinstance(values[0], str):
        return "text"
    return "boolean" if isinstance(values[0], bool) else "integer"


@dataclass(frozen=True)
class Feature:
    """One input column. `categories` is None for a number."""

    name: str
    categories: tuple[Label, ...] | None = None
    # True if the categories are a library's codes, whose names its file does not hold.
    lacks_names: bool = field(default=False, kw_only=True, compare=False, repr=False)

    @property
    def kind(self) -> Kind:
        return kind_of(self.categories)

    @cached_property
    def codes(self) -> Floats:
        """Each category's value in a numeric row: its position if it is text, else itself."""
        categories = self.categories or ()
        if self.kind == "text":
            return np.arange(len(categories), dtype=np.float64)
        return np.array(categories, dtype=np.float64)

    @property
    def has_large_codes(self) -> bool:
        """Whether its codes need a float64 to stay apart from their neighbours."""
        return bool(np.abs(self.codes).max(initial=0) >= FLOAT32_INTEGERS)

    @cached_property
    def position_of(self) -> dict[Label, int]:
        return {category: position for position, category in enumerate(self.categories or ())}

    def positions(self, codes: ArrayLike) -> Ints:
        """Positions in the list of n categories; n for an unseen code, n + 1 for a missing one."""
        wanted = np.asarray(codes, np.float64)
        count = len(self.codes)
        if not count:
            return np.isnan(wanted).astype(np.int32)
        order = np.argsort(self.codes)
        nearest = order[np.searchsorted(self.codes[order], wanted).clip(max=count - 1)]
        found = np.where(self.codes[nearest] == wanted, nearest, count + np.isnan(wanted))
        return found.astype(np.int32)


@dataclass(frozen=True)
class UnreadFeature(Feature):
    """What an export knows of a categorical feature that no test reads.

    Its `categories` are `()`, and it takes any value. It keeps what a typed interface needs.
    """

    original_kind: Kind = "text"
    had_large_codes: bool = False

    @property
    def kind(self) -> Kind:
        return self.original_kind

    @property
    def has_large_codes(self) -> bool:
        return self.had_large_codes
