"""Compiles a `.java` file as it is, and calls its methods on arrays and on maps."""

import re
from collections.abc import Sequence
from pathlib import Path

from treegen.exporters.drivers import call_driver_once, content_of, staged_files
from treegen.exporters.running import Outcome
from treegen.exporters.target import Case
from treegen.ir import Model
from treegen.ir.floats import Floats
from treegen.toolchain import DidNotRun, find_tool, run_program

_PACKAGE = re.compile(rb"^package\s+([\w$.]+)\s*;", re.MULTILINE)
_CLASS = re.compile(rb"^public\s+(?:\w+\s+)*class\s+([\w$]+)", re.MULTILINE)


def run(model: Model, path: Path, rows: Floats) -> list[Outcome]:
    return run_all([(model, path, rows)])[0]


def run_all(cases: Sequence[Case]) -> list[list[Outcome]]:
    javac, java = find_tool("javac"), find_tool("java")
    contents = [content_of(path) for _, path, _ in cases]
    classes = list(map(_class_in, contents))
    paths = [f"source/{name.replace('.', '/')}.java" for name in classes]
    with staged_files(dict(zip(paths, contents, strict=True)), "java/Driver.java.j2") as driver:
        command = [
            javac,
            "-J-XX:TieredStopAtLevel=1",
            "-proc:none",
            "-encoding",
            "UTF-8",
            "-cp",
            ".",
            "-d",
            ".",
        ]
        run_program([*command, driver.name, *paths], "it does not compile", folder=driver.parent)
        launch: list[str | Path] = [java, "-XX:TieredStopAtLevel=1", "-cp", driver.parent]
        return call_driver_once([*launch, "treegen.verify.Driver", ",".join(classes)], cases)


def _class_in(content: bytes) -> str:
    found = [pattern.search(content) for pattern in (_PACKAGE, _CLASS)]
    if not found[-1]:
        raise DidNotRun("it has no public class, so it is not a file that treegen wrote")
    return ".".join(each[1].decode() for each in found if each)
