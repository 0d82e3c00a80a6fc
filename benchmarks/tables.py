"""Reading a table beside pandas, and how reading and `predict` grow with ten times the rows.

Run: python benchmarks/tables.py [ROWS]. Peak memory is read from the system, so it needs Linux.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from timing import best_times, print_table

import treegen
from treegen.tables.training import read_dataset

FOLDER = Path(__file__).parent  # where a child process finds `timing`
READ = "import sys, treegen.tables.training as t; t.read_dataset(sys.argv[1])"
REPORT_PEAK = (
    "import atexit, sys, timing; "
    "atexit.register(lambda: print(timing.peak_megabytes(), file=sys.stderr)); "
)
PREDICT = "from treegen.cli.main import main; main()"


def write_tables(folder: Path, count: int) -> dict[str, Path]:
    random = np.random.default_rng(0)
    numbers = pd.DataFrame(random.normal(size=(count, 28)).round(4)).add_prefix("n")
    words = np.array([f"category {number}" for number in range(12)])
    text = pd.DataFrame(random.choice(words, (count, 8))).add_prefix("c")
    label = np.where(numbers["n0"] + numbers["n1"] * numbers["n2"] > 0, "yes", "no")
    frames = {
        "28 numbers": numbers,
        "28 integers": (numbers * 100).astype(int),
        "28 numbers, 5% missing": numbers.mask(random.random(numbers.shape) < 0.05),
        "6 numbers, 8 texts": numbers.iloc[:, :6].join(text),
        "5,000 numbers, but 200 rows": pd.DataFrame(
            random.normal(size=(min(count, 200), 5000)).round(4)
        ).add_prefix("n"),
    }
    paths = {name: folder / f"{number}.csv" for number, name in enumerate(frames)}
    for name, frame in frames.items():
        frame.assign(label=label[: len(frame)]).to_csv(paths[name], index=False)
    return paths


def by_pandas(path: Path) -> list[np.ndarray]:
    """To check our result by: numbers, and sorted codes for text."""
    return [
        column.to_numpy() if column.dtype.kind in "if" else column.factorize(sort=True)[0]
        for _, column in pd.read_csv(path).items()
    ]


def beside_pandas(name: str, path: Path) -> list[str]:
    dataset = read_dataset(path)
    for ours, theirs in zip([*dataset.columns, dataset.answers], by_pandas(path), strict=True):
        np.testing.assert_array_equal(ours, theirs)
    seconds, peer = best_times([lambda: read_dataset(path), lambda: pd.read_csv(path)], 10)
    return [name, f"{seconds:.3f} s", f"{peer:.3f} s", f"{seconds / peer:.1f}x"]


def ten_times(path: Path) -> Path:
    header, body = path.read_bytes().split(b"\n", 1)
    larger = path.with_name("larger.csv")
    larger.write_bytes(header + b"\n" + body * 10)
    return larger


def in_own_process(code: str, *arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes, with Python's start."""
    command = [sys.executable, "-c", REPORT_PEAK + code, *map(os.fspath, arguments)]
    start = time.perf_counter()
    done = subprocess.run(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True, cwd=FOLDER
    )
    return time.perf_counter() - start, float(done.stderr)


def main() -> None:
    count = int(sys.argv[1]) if sys.argv[1:] else 100_000
    with tempfile.TemporaryDirectory() as folder:
        paths = write_tables(Path(folder), count)
        print_table(
            [f"{count:,} rows of", "treegen", "pandas.read_csv", "ratio"],
            [beside_pandas(name, path) for name, path in paths.items()],
        )
        usual = paths["6 numbers, 8 texts"]
        larger, model = ten_times(usual), Path(folder, "model.tree")
        treegen.export(treegen.train(usual, max_depth=10), model)
        warm_up = [sys.executable, "-c", PREDICT, "predict", model, larger]
        subprocess.run(warm_up, capture_output=True, check=True)  # so that compiling is not timed
        rows = []
        for name, job in {"reading": [READ], "predict": [PREDICT, "predict", model]}.items():
            figures = [in_own_process(*job, path) for path in (usual, larger)]
            rows.append([name, *(f"{seconds:.2f} s, {peak:.0f} MB" for seconds, peak in figures)])
        print()
        print_table(["", f"{count:,} rows", f"{10 * count:,} rows"], rows)


if __name__ == "__main__":
    main()
