"""Flash and instructions for one label on a microcontroller, beside emlearn and m2cgen.

Each export is built with arm-none-eabi-gcc -Os and run in QEMU on the rows that its forest was
not fitted to. "Bytes" are text + data of the model and its label function. "With libraries" adds
what it pulls in from libgcc and libc. Instructions are counted in QEMU's trace, libraries included.
"""

import sys
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import emlearn
import m2cgen
import numpy as np
from timing import print_table

import treegen

sys.path.append(str(Path(__file__).parents[1] / "tests" / "firmware"))
from boards import BOARDS, Board, write_rows
from forests import forest

MAIN = """
#include "board.h"
#include "rows.h"
int label(const INPUT *x);
int main(void) {
    for (size_t at = 0; at < sizeof rows; at += N_FEATURES * sizeof(INPUT)) {
        const uint8_t found = (uint8_t)label((const INPUT *)(rows + at));
        put_bytes(&found, 1);
    }
    stop();
}
"""
C_TYPES = {"float32": "float", "float64": "double", "int16": "int16_t", "uint8": "uint8_t"}
ROWS_PER_IMAGE = 270  # as doubles, more would not fit the flash


class Contestant(NamedTuple):
    write: Callable[[Any, Path], str]  # writes model.h, and returns the body of `label`
    input_type: str
    flags: tuple[str, ...] = ()


def with_treegen(*flags: str, input_type: str = "float32", scores: str | None = None) -> Contestant:
    def write(fitted: Any, path: Path) -> str:
        treegen.export(treegen.convert(fitted), path, input_type=input_type, scores=scores)
        return "return model_predict(x);"

    return Contestant(write, input_type, flags)


def with_emlearn(method: str, input_type: str) -> Contestant:
    def write(fitted: Any, path: Path) -> str:
        converted = emlearn.convert(fitted, method=method, dtype=C_TYPES[input_type])
        converted.save(name="model", file=str(path))
        return "return model_predict(x, N_FEATURES);"

    return Contestant(write, input_type, (f"-I{emlearn.includedir}",))


def write_m2cgen(fitted: Any, path: Path) -> str:
    path.write_text(m2cgen.export_to_c(fitted))
    return f"""
        double scores[{fitted.n_classes_}];
        int best = 0;
        score((double *)x, scores);
        for (int n = 1; n < {fitted.n_classes_}; n++) if (scores[n] > scores[best]) best = n;
        return best;"""


PEER = "emlearn, int16 tables"
CONTESTANTS = {
    "treegen": with_treegen(),
    "treegen, MODEL_NO_DOUBLES": with_treegen("-DMODEL_NO_DOUBLES"),
    "treegen, uint8, int scores": with_treegen(input_type="uint8", scores="int"),
    PEER: with_emlearn("loadable", "int16"),
    "emlearn, float branches": with_emlearn("inline", "float32"),
    "m2cgen": Contestant(write_m2cgen, "float64"),
}
ONLY_FOR_DIGITS = ("treegen, MODEL_NO_DOUBLES", "treegen, uint8, int scores")


class Result(NamedTuple):
    own_bytes: int
    linked_bytes: int
    labels: list[int]
    instructions: list[int]


def measure(board: Board, contestant: Contestant, fitted: Any, X: Any, folder: Path) -> Result:
    body = contestant.write(fitted, folder / "model.h")
    defines = (f"-DINPUT={C_TYPES[contestant.input_type]}", f"-DN_FEATURES={X.shape[1]}")
    (folder / "label.c").write_text(f'#include "model.h"\nint label(const INPUT *x) {{ {body} }}\n')
    (folder / "nothing.c").write_text("int label(void) { return 0; }\n")
    (folder / "main.c").write_text(MAIN)
    kept = board.object_with(folder, "label.c", "label", *defines, *contestant.flags)
    labels, instructions = [], []
    for start in range(0, len(X), ROWS_PER_IMAGE):
        write_rows(folder, X[start : start + ROWS_PER_IMAGE].astype(contestant.input_type))
        image = board.link(folder, *defines, "main.c", kept)
        trace = folder / "trace.txt"
        printed = board.run(image, "-singlestep", "-d", "exec,nochain", "-D", trace)
        labels += [line[0] for line in printed]
        instructions += instructions_in_calls(trace)
    linked = (
        board.size(image)[0] - board.size(board.link(folder, *defines, "main.c", "nothing.c"))[0]
    )
    return Result(board.size(kept)[0], linked, labels, instructions)


def instructions_in_calls(trace: Path) -> list[int]:
    """The trace has a line for each instruction, which ends with the name of its function."""
    with trace.open() as lines:
        functions = (line.split()[-1] for line in lines)
        calls = (list(run) for _, run in groupby(functions, lambda name: name == "main"))
        return [len(call) for call in calls if call[0] == "label"]


def compare(board_name: str, data_name: str) -> None:
    fitted, X = forest(data_name)
    expected = fitted.predict(X)
    results = {}
    for name, contestant in CONTESTANTS.items():
        if data_name == "digits" or name not in ONLY_FOR_DIGITS:
            with TemporaryDirectory() as folder:
                results[name] = measure(BOARDS[board_name], contestant, fitted, X, Path(folder))
    if not np.array_equal(results["treegen"].labels, expected):
        sys.exit("treegen's labels differ from scikit-learn's")
    print(f"\n{data_name}, {board_name}, {len(X)} rows\n")
    print_table(
        [
            "Export",
            "Bytes",
            "With libraries",
            "Labels changed",
            "Instructions",
            "Most",
            "x emlearn",
        ],
        [
            [
                name,
                f"{result.own_bytes:,}",
                f"{result.linked_bytes:,}",
                np.count_nonzero(result.labels != expected),
                f"{mean(result.instructions):,.0f}",
                f"{max(result.instructions):,}",
                f"{mean(result.instructions) / mean(results[PEER].instructions):.2f}",
            ]
            for name, result in results.items()
        ],
    )


if __name__ == "__main__":
    for board_name in ("Cortex-M4", "Cortex-M0"):
        for data_name in ("digits", "breast_cancer"):
            compare(board_name, data_name)
