"""Compiles a `.rs` file as it is, and calls its functions on rows and through `Input`."""

from collections.abc import Sequence
from pathlib import Path

from treegen.exporters.drivers import call_driver, content_of, staged_files
from treegen.exporters.running import Outcome
from treegen.exporters.rust.source import input_names
from treegen.exporters.target import Case
from treegen.ir import Model
from treegen.ir.floats import Floats
from treegen.toolchain import find_tool, run_program


def run(model: Model, path: Path, rows: Floats) -> list[Outcome]:
    return run_all([(model, path, rows)], ["-Copt-level=1"])[0]


def run_all(cases: Sequence[Case], flags: Sequence[str] = ()) -> list[list[Outcome]]:
    rustc = find_tool("rustc")
    files = {f"m{number}.rs": content_of(path) for number, (_, path, _) in enumerate(cases)}
    models = [(model, input_names(model)) for model, _, _ in cases]
    with staged_files(files, "rust/driver.rs.j2", models=models) as source:
        program = source.with_suffix(".exe")
        command: list[str | Path] = [rustc, "--edition=2021", *flags, source, "-o", program]
        run_program(command, "it does not compile")
        return [
            call_driver([program, str(number)], model, rows)
            for number, (model, _, rows) in enumerate(cases)
        ]
