"""Runs a `.py` file as it is, in a Python of its own that has only the standard library."""

import sys
from pathlib import Path

from treegen.exporters.drivers import call_driver, staged
from treegen.exporters.running import Outcome
from treegen.ir import Model
from treegen.ir.floats import Floats

_ROWS_IN_EVERY_FORM = 10_000


def run(model: Model, path: Path, rows: Floats, *, python: str = sys.executable) -> list[Outcome]:
    # The forms of a row differ only in how they are read, which a part of a large set shows.
    step = 1 + len(rows) // _ROWS_IN_EVERY_FORM
    with staged(path, "model.py", "python/driver.py.j2", model=model, step=step) as driver:
        return call_driver(
            [python, "-I", "-S", driver],
            model,
            rows,
            rows_of=lambda call: rows[::step] if call.endswith(("(numbers)", "(text)")) else rows,
        )
