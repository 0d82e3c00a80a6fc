"""Keeping the peak memory of a large training run down."""

import ctypes
import sys

_FEWEST_NODES_WORTH_IT = 1 << 18


def return_freed_memory(n_nodes: int) -> None:
    """glibc keeps the many freed blocks, yet cannot reuse them for the few large arrays to come."""
    is_worth_it = n_nodes >= _FEWEST_NODES_WORTH_IT and sys.platform == "linux"
    if is_worth_it and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
