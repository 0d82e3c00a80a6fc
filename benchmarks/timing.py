"""What the benchmarks share: a clock, peak memory, the data folder and a table."""

import os
import sys
import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path


def best_time(action: Callable[[], object], repeats: int = 5) -> float:
    """The least of several runs, in seconds: other load on a machine only ever adds time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def best_times(
    actions: Collection[Callable[[], object]], turns: int = 5, repeats: int = 1
) -> list[float]:
    """The actions take turns, so that a slow spell of the machine falls on all alike."""
    rounds = [[best_time(action, repeats) for action in actions] for _ in range(turns)]
    return [min(times) for times in zip(*rounds, strict=True)]


def peak_megabytes() -> float:
    """Of this process, on Linux. The figure of getrusage starts at the size of its parent."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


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
