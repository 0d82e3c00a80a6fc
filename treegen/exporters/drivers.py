"""The one protocol between a runner and its driver, a small program that calls an exported file.

A driver's last two arguments name a request to read and a reply to write. Files carry bytes
unchanged on every system, and leave the exported code free to print. Numbers are little-endian.

The request holds, in order:

    int64 x 2                 the numbers of rows and of features
    float64 x rows x features the numeric rows
    a text for each feature   its name
    a value for each cell     row by row, for the calls that take categories and names

A text is UTF-8 and ends in a NUL. A value is a text whose first letter gives its type: `s` text,
`i` integer, `f` float, `b` boolean (`True` or `False`), and `m` missing. The rest of it is the cell
as a CSV file would hold it.

The reply is any number of records: a line `call|answer|size`, then that many bytes. `call` names
one way to call the file, such as `predict(text)`. Records of one call and answer are joined.

    leaves       int32 x rows x trees
    raw          float64 x rows x scores
    outputs      float64 x rows x outputs
    labels       a value for each row
    error_bound  one float64, from a lossy file
"""

import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from treegen.exporters.rendering import render_template
from treegen.exporters.running import Outcome, samples_of
from treegen.exporters.target import Case
from treegen.files import naming_the_file
from treegen.ir import Label, Model
from treegen.ir.floats import Floats
from treegen.toolchain import DidNotRun, run_program

_LETTERS = {str: "s", int: "i", float: "f", bool: "b"}
_NUMBER_TYPES = {"leaves": "<i4", "raw": "<f8", "outputs": "<f8"}


def content_of(path: Path) -> bytes:
    with naming_the_file(path):
        return Path(path).read_bytes()


def staged(path: Path, name: str, template: str, /, **values: Any) -> AbstractContextManager[Path]:
    """The rendered driver, in a temporary folder that has a copy of the file as `name`."""
    return staged_files({name: content_of(path)}, template, **values)


@contextmanager
def staged_files(files: Mapping[str, bytes], template: str, /, **values: Any) -> Iterator[Path]:
    """The same for any contents, by their paths within the folder."""
    with TemporaryDirectory(prefix="treegen-") as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        driver = Path(folder, Path(template).stem)
        driver.write_bytes(render_template(template, **values).encode())
        yield driver


def call_driver(
    command: Sequence[str | Path],
    model: Model,
    rows: Floats,
    *,
    rows_of: Callable[[str], Floats] | None = None,
    with_cells: bool = True,
) -> list[Outcome]:
    """`rows_of(call)` gives the rows that a call answered, if the driver narrows or thins them."""
    rows = np.asarray(rows, np.float64)
    (records,) = _replies(command, [_request(model, rows, with_cells=with_cells)])
    return _outcomes(records, rows, rows_of)


def call_driver_once(command: Sequence[str | Path], cases: Sequence[Case]) -> list[list[Outcome]]:
    """For a driver that is slow to start. It is given a request and a reply for each file."""
    rows = [np.asarray(each, np.float64) for _, _, each in cases]
    requests = [
        _request(case[0], each, with_cells=True) for case, each in zip(cases, rows, strict=True)
    ]
    return list(map(_outcomes, _replies(command, requests), rows))


def _replies(command: Sequence[str | Path], requests: Sequence[bytes]) -> list[bytes]:
    with TemporaryDirectory(prefix="treegen-") as folder:
        paths: list[Path] = []
        for number, request in enumerate(requests):
            paths += Path(folder, f"request{number}"), Path(folder, f"reply{number}")
            paths[-2].write_bytes(request)
            paths[-1].touch()
        run_program([*command, *paths], "it failed when called")
        return [reply.read_bytes() for reply in paths[1::2]]


def _outcomes(
    records: bytes, rows: Floats, rows_of: Callable[[str], Floats] | None = None
) -> list[Outcome]:
    try:
        calls = _calls_in(records).items()
        outcomes = [_outcome(call, rows_of(call) if rows_of else rows, of) for call, of in calls]
    except ValueError:
        raise DidNotRun("it did not give answers of the model's types for every row") from None
    if not outcomes:
        raise DidNotRun("it ended without giving any answers")
    return outcomes


def _request(model: Model, rows: Floats, *, with_cells: bool) -> bytes:
    texts = [feature.name for feature in model.features]
    for sample in samples_of(model, rows) if with_cells else ():
        texts += ("m" if cell is None else f"{_LETTERS[type(cell)]}{cell}" for cell in sample)
    numbers = np.array(rows.shape, "<i8").tobytes() + rows.astype("<f8").tobytes()
    return numbers + "\0".join([*texts, ""]).encode()


def _calls_in(reply: bytes) -> dict[str, dict[str, bytearray]]:
    calls: dict[str, dict[str, bytearray]] = defaultdict(lambda: defaultdict(bytearray))
    stream = io.BytesIO(reply)
    while line := stream.readline():
        call, answer, size = line.decode().split("|")
        calls[call][answer] += stream.read(int(size))
    return calls


def _outcome(call: str, rows: Floats, records: dict[str, bytearray]) -> Outcome:
    answers: dict[str, Any] = {}
    for answer, data in records.items():
        if answer == "labels":
            answers[answer] = list(map(_label, data.decode(errors="replace").split("\0")[:-1]))
        elif answer == "error_bound":
            answers[answer] = np.frombuffer(data, "<f8").item()
        elif len(rows):
            answers[answer] = np.frombuffer(data, _NUMBER_TYPES[answer]).reshape(len(rows), -1)
    return Outcome(call, rows, **answers)


def _label(value: str) -> Label:
    letter, text = value[:1], value[1:]
    if letter == "b":
        return text.lower() == "true"
    if letter not in ("s", "i"):
        raise ValueError(value)
    return text if letter == "s" else int(text)
