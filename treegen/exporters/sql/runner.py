"""Runs a `.sql` file as it is, on the engine that it names, against a table of the rows."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from treegen.exporters.drivers import content_of
from treegen.exporters.running import Outcome, samples_of
from treegen.exporters.sql.engines import Column, Job, run_job
from treegen.exporters.sql.interface import Interface, interface_in, raw_names
from treegen.ir import Model
from treegen.ir.floats import Floats
from treegen.lower.notation import prediction_names
from treegen.toolchain import DidNotRun

_LAST_SELECT = re.compile(r"(.*?\n)-- The answers\.\r?\nSELECT\s.*\n(FROM \w+)\s*", re.DOTALL)


def run(model: Model, path: Path, rows: Floats, postgres: str | None = None) -> list[Outcome]:
    query = content_of(path).decode("utf-8-sig", errors="replace")
    if (interface := interface_in(query)) is None:
        raise DidNotRun("it does not name its dialect, so it is not a file that treegen wrote")
    dialect, table = interface.dialect, interface.table_parts[-1]
    if len(interface.table_parts) > 1:  # a temporary table cannot be in the user's schema
        if interface.source not in query:
            raise DidNotRun(f"it does not read the table that it names, {interface.table}")
        query = query.replace(interface.source, f"{dialect.name(table)} AS t")
    queries = [query]
    if len(model.trees) > 1 and (parts := _LAST_SELECT.fullmatch(query)):
        queries.append(f"{parts[1]}SELECT {', '.join(raw_names(model))} {parts[2]}")

    rows = np.asarray(rows, np.float64)
    gaps = rows[np.isnan(rows[:, list(model.used_features)]).any(axis=1)]
    columns = _columns(model, interface, np.vstack([rows, gaps]), len(rows))
    answers, *raw = run_job(interface.engine, Job(table, columns, queries), postgres)
    expected = [*prediction_names(model), *interface.carried]
    if list(map(dialect.name_key, answers.names)) != list(map(dialect.name_key, expected)):
        raise DidNotRun(f"its columns are not the model's: {', '.join(answers.names)}")
    if len(answers.rows) != len(rows) + len(gaps):
        raise DidNotRun("it did not give one row for each row of the table")
    calls = [
        ("the query", rows, slice(len(rows))),
        ("the query, with NaN for NULL,", gaps, slice(len(rows), None)),
    ]
    return [
        _outcome(model, call, given, answers.rows[part], [each.rows[part] for each in raw])
        for call, given, part in calls
        if len(given)
    ]


def _columns(model: Model, interface: Interface, rows: Floats, n_with_null: int) -> list[Column]:
    """In the first rows a missing number is NULL, and in the others NaN."""
    cells = list(zip(*samples_of(model, rows), strict=True))
    columns: dict[object, Column] = {}
    # Those that no test reads are there too, in case the file was edited to read them.
    for number in dict.fromkeys([*model.used_features, *range(len(model.features))[:100]]):
        feature, values = model.features[number], rows[:, number]
        column = Column(feature.name, "double", list(cells[number]))
        if feature.kind == "text":
            column = column._replace(type="string")
        elif feature.kind == "boolean" and np.isin(values[~np.isnan(values)], (0, 1)).all():
            column = column._replace(type="bool")
        else:
            column.cells[:] = [None if np.isnan(x) else x for x in values[:n_with_null].tolist()]
            column.cells.extend(values[n_with_null:].tolist())
        columns.setdefault(interface.dialect.name_key(feature.name), column)
    for name in interface.carried:
        filler = Column(name, "double", [0.0] * len(rows))
        columns.setdefault(interface.dialect.name_key(name), filler)
    return list(columns.values())


def _outcome(
    model: Model, call: str, rows: Floats, answers: list[Any], raw: list[list[Any]]
) -> Outcome:
    first = int(model.classes is not None)
    labels = [row[0] for row in answers] if model.classes else None
    if labels and model.classes and isinstance(model.classes[0], bool):
        labels = [{0: False, 1: True}.get(label, label) for label in labels]  # SQLite has no others
    try:
        outputs = np.array([row[first : first + model.n_outputs] for row in answers], np.float64)
        scores = np.array(raw[0], np.float64) if raw else None
    except (TypeError, ValueError):
        raise DidNotRun("it gave something other than a number for a score") from None
    return Outcome(call, rows, raw=scores, outputs=outputs, labels=labels)
