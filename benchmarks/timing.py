"""What the benchmarks share: a clock, the data folder and a table."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path


def best_time(action: Callable[[], object], repeats: int = 5) -> float:
    """The least of several runs, in seconds: other load on a machine only ever adds time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def data_table(name: str) -> Path:
    path = Path(os.environ.get("TREEGEN_DATA", "")) / "tables" / name
    if not path.exists():
        sys.exit(f"set TREEGEN_DATA to a folder that holds tables/{name}")
    return path


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """As Markdown, ready for the docs."""
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("| " + " | ".join(map(str.ljust, line, widths)) + " |")
