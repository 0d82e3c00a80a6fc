"""Builds a `.go` file as it is, and calls its functions on rows and through `Input`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from treegen.exporters.drivers import call_driver, content_of, staged_files
from treegen.exporters.running import Outcome
from treegen.exporters.target import Case
from treegen.ir import Model
from treegen.ir.floats import Floats
from treegen.toolchain import find_tool, run_program

_MAIN = re.compile(rb"^package main\b", re.MULTILINE)  # which no other package may import
# For this machine, whatever the user's own project builds for.
_VARIABLES = {"GOFLAGS": "-buildvcs=false", "GOWORK": "off", "GOOS": "", "GOARCH": ""}


def run(model: Model, path: Path, rows: Floats) -> list[Outcome]:
    return run_all([(model, path, rows)])[0]


def run_all(
    cases: Sequence[Case], variables: Mapping[str, str] | None = None, launcher: Sequence[str] = ()
) -> list[list[Outcome]]:
    """`launcher` starts the program, where `variables` build one that takes an emulator."""
    go, models = find_tool("go"), [model for model, _, _ in cases]
    files = {"go.mod": b"module verify\n\ngo 1.18\n"}
    for number, (_, path, _) in enumerate(cases):
        files[f"m{number}/model.go"] = _MAIN.sub(b"package model", content_of(path), count=1)
    with staged_files(files, "go/driver.go.j2", models=models) as source:
        program = source.with_suffix(".exe")
        run_program(
            [go, "build", "-o", program, "."],
            "it does not compile",
            folder=source.parent,
            variables={**_VARIABLES, **(variables or {})},
        )
        return [
            call_driver([*launcher, program, str(number)], model, rows)
            for number, (model, _, rows) in enumerate(cases)
        ]
