"""Runs the script that gives a page its answers, under Node."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from treegen.exporters.drivers import content_of
from treegen.exporters.javascript import runner
from treegen.exporters.running import Outcome
from treegen.ir import Model
from treegen.ir.floats import Floats
from treegen.toolchain import DidNotRun

_MODEL_SCRIPT = re.compile(rb'<script type="module" id="model">(.*?)</script', re.DOTALL | re.I)


def run(model: Model, path: Path, rows: Floats) -> list[Outcome]:
    scripts = _MODEL_SCRIPT.findall(content_of(path))
    if len(scripts) != 1:
        raise DidNotRun("the page does not hold exactly one script with a model")
    with TemporaryDirectory(prefix="treegen-") as folder:
        module = Path(folder, "model.js")
        module.write_bytes(scripts[0])
        return runner.run(model, module, rows)
