"""Runs a `.js` file as it is, under Node."""

from pathlib import Path

from treegen.exporters.drivers import call_driver, staged
from treegen.exporters.running import Outcome
from treegen.ir import Model
from treegen.ir.floats import Floats
from treegen.toolchain import find_tool


def run(model: Model, path: Path, rows: Floats) -> list[Outcome]:
    node = find_tool("node")
    with staged(path, "model.mjs", "javascript/driver.mjs.j2", model=model) as driver:
        return call_driver([node, driver], model, rows)
