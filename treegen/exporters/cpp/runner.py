"""Compiles a `.hpp` or `.cpp` file as it is, and calls every entry point that it has."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from treegen.exporters.drivers import call_driver
from treegen.exporters.rendering import render_template
from treegen.exporters.running import Outcome, as_texts, samples_of
from treegen.files import naming_the_file
from treegen.ir import Model
from treegen.ir.floats import Floats, round_nearest
from treegen.lower.notation import bare_text
from treegen.toolchain import DidNotRun, find_compiler, run_program

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_NAMESPACE = re.compile(r"^\s*namespace\s+([\w:]+)\s*\{", re.MULTILINE)
_ROOT = re.compile(r"TreeNode\s*[&>]\s*tree\s*=")


class Case(NamedTuple):
    model: Model
    path: Path
    rows: Floats


class _File(NamedTuple):
    include: str
    namespace: str
    is_classifier: bool
    has_root: bool
    has_main: bool


def run(
    model: Model,
    path: Path,
    rows: Floats,
    *,
    compiler: Sequence[str] | None = None,
    flags: Sequence[str] = ("-O1",),
    launcher: Sequence[str] = (),
) -> list[Outcome]:
    """`launcher` starts the program, where that takes an emulator."""
    return run_all([Case(model, path, rows)], compiler=compiler, flags=flags, launcher=launcher)[0]


def run_all(
    cases: Sequence[tuple[Model, Path, Floats]],
    *,
    compiler: Sequence[str] | None = None,
    flags: Sequence[str] = (),
    launcher: Sequence[str] = (),
) -> list[list[Outcome]]:
    """Several files, of different namespaces, for the price of one compilation."""
    command = [*(compiler or find_compiler("CXX")), "-std=c++17", *flags]
    with TemporaryDirectory(prefix="treegen-") as name:
        folder = Path(name)
        files = [_stage(Case(*case), folder / str(number)) for number, case in enumerate(cases)]
        source, program = folder / "driver.cpp", folder / "driver.exe"  # as Windows needs
        source.write_text(render_template("cpp/driver.cpp.j2", files=files), encoding="utf-8")
        beside = {f"-I{Path(path).resolve().parent}": None for _, path, _ in cases}
        run_program([*command, *beside, source, "-o", program], "it does not compile")
        return [
            _call([*launcher, str(program), str(number)], Case(*case), file)
            for number, (case, file) in enumerate(zip(cases, files, strict=True))
        ]


def _stage(case: Case, folder: Path) -> _File:
    """Copy the file under a name that `#include` can spell, and see what it offers."""
    path = Path(case.path)
    with naming_the_file(path):
        content = path.read_bytes()
    copy = folder / re.sub(r"[^\w.-]", "_", path.name, flags=re.ASCII)
    folder.mkdir()
    copy.write_bytes(content)
    text = content.decode(errors="replace")
    namespace = _NAMESPACE.search(_COMMENT.sub("", text))
    if namespace is None:
        raise DidNotRun("it has no namespace, so it is not a header that treegen wrote")
    return _File(
        include=f"{folder.name}/{copy.name}",
        namespace=namespace[1],
        is_classifier=case.model.classes is not None,
        has_root=len(case.model.trees) == 1 and _ROOT.search(text) is not None,
        has_main=path.suffix.lower() == ".cpp",
    )


def _call(command: Sequence[str], case: Case, file: _File) -> list[Outcome]:
    rows = np.asarray(case.rows, np.float64)
    narrowed = round_nearest(rows, "float32")
    outcomes = call_driver(
        command, case.model, rows, rows_of=lambda call: narrowed if "(float)" in call else rows
    )
    return [*outcomes, _call_main(command, case)] if file.has_main else outcomes


def _call_main(command: Sequence[str], case: Case) -> Outcome:
    model = case.model
    texts = list(map(as_texts, samples_of(model, np.asarray(case.rows, np.float64))))
    table = io.StringIO()
    names = [feature.name for feature in model.features]
    csv.writer(table, quoting=csv.QUOTE_ALL).writerows(row[::-1] for row in [names, *texts])
    arguments = ["main"] if model.classes is None else ["main", "--proba"]
    printed = run_program([*command, *arguments], "its main failed", table.getvalue().encode())
    lines = list(csv.reader(io.StringIO(printed.decode(errors="replace"), newline="")))[1:]
    first_number = 0 if model.classes is None else 1
    try:
        numbers = np.array([line[first_number:] for line in lines], np.float64)
        outputs = numbers.reshape(len(texts), model.n_outputs)
    except ValueError:
        raise DidNotRun("its main did not print a line of answers for each row") from None
    if model.classes is None:
        return Outcome("main", case.rows, outputs=outputs)
    # An apostrophe guards text that a spreadsheet would run.
    by_text = {guard + bare_text(label): label for guard in ("'", "") for label in model.classes}
    labels = [by_text.get(line[0], line[0]) for line in lines]
    return Outcome("main", case.rows, outputs=outputs, labels=labels)
