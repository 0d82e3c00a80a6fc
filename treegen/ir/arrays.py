"""Helpers for frozen dataclasses that hold arrays."""

from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Scalar = TypeVar("Scalar", bound=np.generic)


def frozen(values: ArrayLike, dtype: type[Scalar]) -> NDArray[Scalar]:
    """A read-only copy, so that what was validated stays valid."""
    array = np.array(values, dtype=dtype, order="C")
    array.flags.writeable = False
    return array


def same_fields(first: Any, second: Any) -> bool:
    """Dataclass equality in which arrays compare by content and NaN equals NaN."""
    names = [field.name for field in fields(first)]
    return type(first) is type(second) and all(
        _same(getattr(first, name), getattr(second, name)) for name in names
    )


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.array_equal(first, second, equal_nan=True)
    return type(first) is type(second) and bool(first == second)
