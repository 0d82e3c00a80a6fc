"""Runs a `.py` file as it is, in a Python of its own that has only the standard library."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.exporters.rendering import render_template
from treegen.exporters.running import Outcome, as_texts, samples_of
from treegen.ir import Model
from treegen.ir.floats import Floats
from treegen.toolchain import DidNotRun, run_program

_ROWS_IN_EVERY_FORM = 10_000


def run(model: Model, path: Path, rows: Floats, *, python: str = sys.executable) -> list[Outcome]:
    samples = samples_of(model, rows)
    names = [feature.name for feature in model.features]
    everything = ["predict", "predict_raw", "apply", *(["predict_proba"] if model.classes else [])]
    # The forms of a row differ only in how they are read, which a part of a large set shows.
    step = 1 + len(rows) // _ROWS_IN_EVERY_FORM
    calls = {
        "predict(mapping)": ([dict(zip(names, row, strict=True)) for row in samples], everything),
        "predict(numbers)": (rows[::step].tolist(), ["predict", "apply"]),
        "predict(text)": (list(map(as_texts, samples[::step])), ["predict", "apply"]),
    }
    request = json.dumps({"path": str(Path(path).resolve()), "calls": list(calls.values())})
    command = [python, "-I", "-S", "-c", render_template("python/driver.py.j2")]
    reply = run_program(command, "it failed when called", request.encode())
    try:
        answers = zip(calls, [rows, rows[::step], rows[::step]], json.loads(reply), strict=True)
        return [_outcome(model, *each) for each in answers]
    except (TypeError, ValueError):
        raise DidNotRun("its answers are not of the types that treegen's modules give") from None


def _outcome(model: Model, call: str, rows: Floats, answers: dict[str, list[Any]]) -> Outcome:
    def table(function: str, dtype: type) -> NDArray[Any] | None:
        if function not in answers or not len(rows):
            return None
        return np.array(answers[function], dtype).reshape(len(rows), -1)

    return Outcome(
        call,
        rows,
        leaves=table("apply", np.int32),
        raw=table("predict_raw", np.float64),
        outputs=table("predict_proba" if model.classes else "predict", np.float64),
        labels=answers["predict"] if model.classes else None,
    )
