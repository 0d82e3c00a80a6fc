"""What a training run has besides its data: threads, memory, and a line that shows its progress."""

import ctypes
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from treegen.runtime.jit import small_job

if TYPE_CHECKING:
    from rich.status import Status


_FEWEST_CELLS_TO_SHARE = 50_000  # below this, waking a thread takes longer than the work
_MOST_STEPS_UNCOMPILED = 60_000  # Python takes as long over these as numba takes to load
_QUIET_SECONDS = 1.0

_FEWEST_NODES_WORTH_IT = 1 << 18


class Workers:
    def __init__(self, threads: int, stack: ExitStack) -> None:
        self.stage = ""  # which of several trees is being grown
        self._helpers = threads - 1
        self._pool = stack.enter_context(ThreadPoolExecutor(threads))
        self._stack = stack
        self._status: Status | None = None
        self._quiet_until = time.monotonic() + _QUIET_SECONDS

    def run(self, task: Callable[[int], None], count: int, cells: int) -> None:
        """Do tasks 0 to `count - 1`, which are short, so that Ctrl-C is heard between them."""
        waiting = list(reversed(range(count)))

        def work() -> None:
            while True:
                try:
                    number = waiting.pop()
                except IndexError:
                    return
                task(number)

        n_helpers = min(self._helpers, count - 1) if cells >= _FEWEST_CELLS_TO_SHARE else 0
        helpers = [self._pool.submit(work) for _ in range(n_helpers)]
        try:
            work()
        finally:
            waiting.clear()
        for helper in helpers:
            helper.result()

    def show(self, progress: str) -> None:
        if self._status is None:
            if time.monotonic() < self._quiet_until or not (sys.stderr and sys.stderr.isatty()):
                return
            from rich.console import Console

            self._status = self._stack.enter_context(Console(stderr=True).status(progress))
        self._status.update(self.stage + progress)


@contextmanager
def start_workers(threads: int | None, steps: float) -> Iterator[Workers]:
    """By default one thread for each core that we may use, or NUMBA_NUM_THREADS.

    `steps` is the size of the job, from `methods.expected_steps`.
    """
    with ExitStack() as stack:
        if steps <= _MOST_STEPS_UNCOMPILED:
            stack.enter_context(small_job())
            threads = 1
        elif threads is None:
            from numba import config

            threads = getattr(config, "NUMBA_NUM_THREADS")  # noqa: B009
        yield Workers(threads, stack)


def return_freed_memory(n_nodes: int) -> None:
    """glibc keeps the many freed blocks, yet cannot reuse them for the few large arrays to come."""
    is_worth_it = n_nodes >= _FEWEST_NODES_WORTH_IT and sys.platform == "linux"
    if is_worth_it and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
