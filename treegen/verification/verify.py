"""`verify`: edge rows through each exported file, held against the reference evaluator."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from treegen.analysis.simplify import simplify
from treegen.errors import TreegenError
from treegen.exporters.input_types import INPUT_TYPES
from treegen.exporters.registry import RUN_OPTIONS, TARGETS, target_of
from treegen.exporters.running import Outcome
from treegen.exporters.target import Runner
from treegen.exporting import render_all
from treegen.files import PathLike, naming_the_file
from treegen.ir import Model, evaluate
from treegen.ir.floats import Floats, Ints
from treegen.loading import as_model
from treegen.lower.notation import cells_of
from treegen.runtime.agreement import tie_band
from treegen.runtime.rows import encode_rows
from treegen.search.edge_rows import find_edge_rows
from treegen.toolchain import DidNotRun, ToolMissing
from treegen.verification.compare import Mismatch, mismatches
from treegen.verification.edits import find_edits
from treegen.verification.report import Check, Disagreement, Report, Status

_MAX_WORKERS = 4  # each holds all the answers of one file


def verify(
    model: Model | PathLike,
    *paths: PathLike,
    data: Any = None,
    max_rows: int | None = None,
    **options: Any,
) -> Report:
    """Run the exported files, or fresh ones of every target, and compare them with the model.

    With no files, a target whose compiler or runtime is missing is named and left out.
    The rows come from the model itself, at most `max_rows` of them; `data` (a path, frame or
    array) adds the caller's. The report is true only if every file ran and agreed.
    `options` go to the targets that take them, as the address of a server does.
    """
    model = as_model(model)
    files = {str(path): Path(path) for path in paths}
    runnable = [suffix for suffix, target in TARGETS.items() if target.run]
    for path in files.values():
        if path.suffix.lower() not in runnable:
            raise TreegenError(f"{path}: only these can be run: {', '.join(runnable)}")
        with naming_the_file(path):
            path.open("rb").close()
    trial = Trial(model, data, max_rows, **options)
    if files:
        return trial.report(files)
    contents: dict[str, tuple[str, bytes]] = {}
    refusals = []
    for suffix, target in TARGETS.items():
        for form, settings in target.forms.items():
            try:
                (rendered,) = render_all(model, [Path(f"model{suffix}")], settings).values()
                contents[form] = f"model{suffix}", rendered.content
            except TreegenError as refusal:
                refusals.append(Check(form, "not checked", remark=str(refusal)))
    report = trial.report_on_contents(contents)
    ran = [check for check in report.checks if check.status != "not checked"]
    left_out = [f"Left out {c.target}: {c.remark}." for c in report.checks if c not in ran]
    return Report((*ran, *refusals), report.leaves, (*report.remarks, *left_out))


class Trial:
    """One model's rows and right answers, to hold any number of files against."""

    def __init__(
        self, model: Model, data: Any = None, max_rows: int | None = None, **options: Any
    ) -> None:
        if unknown := sorted(options.keys() - RUN_OPTIONS.keys()):
            raise TreegenError(f"verify has no option {unknown[0]!r}")
        self._options = options
        if max_rows is not None and max_rows < 1:
            raise TreegenError("max_rows must be at least 1")
        self._model = model
        self._max_rows = max_rows
        self._edges = find_edge_rows(model, model.trees, max_rows)
        self._own_rows = self._edges.rows[:0] if data is None else _read_rows(model, data)
        self._rows = np.vstack([self._edges.rows, self._own_rows])
        self._known: list[tuple[Floats, Ints]] = []

    def report_on_contents(self, contents: Mapping[str, tuple[str, bytes]]) -> Report:
        """Check files that are not written yet: a file name and its content for each target."""
        with TemporaryDirectory(prefix="treegen-") as scratch:
            files = {}
            for number, (target, (name, content)) in enumerate(contents.items()):
                files[target] = Path(scratch, str(number), name)
                files[target].parent.mkdir()
                files[target].write_bytes(content)
            return self.report(files, are_fresh=True)

    def report(self, files: Mapping[str, Path], *, are_fresh: bool = False) -> Report:
        with ThreadPoolExecutor(min(_MAX_WORKERS, os.cpu_count() or 1)) as pool:
            checks = tuple(pool.map(self._check, files, files.values(), repeat(are_fresh)))
        remarks = []
        if unreachable := self._edges.unreachable_leaves:
            remarks.append(f"No input can reach {unreachable:,} of the leaves.")
        if self._edges.is_sample:
            remarks.append(
                "These rows are a sample of the model's edge cases, because of the row limit "
                "(--max-rows) or conditions too hard to solve."
            )
        if band := tie_band(self._model):
            remarks.append(
                "The label comes from a formula whose last digits differ between platforms: where "
                f"two classes are within {band:g} of a tie, a target may give either."
            )
        return Report(checks, sum(len(tree.leaves) for tree in self._model.trees), tuple(remarks))

    def _check(self, target: str, path: Path, is_fresh: bool) -> Check:
        record = target_of(path)
        assert record.run is not None
        run = partial(record.run, **{x.name: self._options.get(x.name) for x in record.run_options})
        try:
            outcomes = run(self._model, path, self._rows)
            check = self._judge(target, self._model, outcomes)
            if check.status == "agrees" and not is_fresh:
                check = self._with_edits(check, path, run, outcomes[0].input_type)
            return self._with_input_type(check, outcomes[0].input_type)
        except ToolMissing as reason:
            return Check(target, "not checked", remark=str(reason))
        except DidNotRun as reason:
            return Check(target, "did not run", remark=str(reason))

    def _judge(self, target: str, model: Model, outcomes: list[Outcome]) -> Check:
        """`model` is the trial's, or the same with names for some unseen categories."""
        first, most_wrong, covered = None, 0, 0
        remarks = []
        if self._is_simplified(outcomes):
            outcomes = [replace(each, leaves=self._leaves_of(each.rows)) for each in outcomes]
            remarks.append("its leaves are numbered as --simplify numbers them")
        for outcome in outcomes:
            leaves = self._leaves_of(outcome.rows)
            covered = max(covered, sum(len(np.unique(column)) for column in leaves.T))
            if wrong := mismatches(model, outcome, leaves):
                first = first or _disagreement(model, outcome, wrong[0])
                wrong_rows = np.any([each.rows for each in wrong], axis=0)
                most_wrong = max(most_wrong, int(wrong_rows.sum()))
        rows = max(len(outcome.rows) for outcome in outcomes)
        if bound := max(outcome.error_bound for outcome in outcomes):
            remarks.append(f"lossy: scores are held to the file's own bound of {bound:.3g}")
        status: Status = "disagrees" if first else "agrees"
        return Check(target, status, rows, covered, most_wrong, first, "\n".join(remarks))

    def _with_edits(self, check: Check, path: Path, run: Runner, input_type: str | None) -> Check:
        edits = find_edits(self._model, path, self._edges.rows, self._max_rows, input_type)
        if edits is None:
            return check
        found = self._judge(check.target, edits.model, run(edits.model, path, edits.rows))
        remark = (
            f"{len(edits.lines):,} of its lines, from line {edits.lines[0]}, are not in a fresh "
            "export with default options, so the values in them were tried too"
        )
        return _joined(replace(check, rows=check.rows + found.rows), found, [remark])

    def _with_input_type(self, check: Check, name: str | None) -> Check:
        """A file is right on the rows that its type holds, which the user's may not be."""
        model, rows = self._model, self._own_rows
        inputs = INPUT_TYPES[name or "float64"]
        if inputs.is_exact_for(model):
            return check
        raw = evaluate.raw_scores(model, evaluate.leaves(model, inputs.narrowed(model, rows)))
        outcome = Outcome(
            f"as {inputs.name}, the row",
            rows,
            outputs=evaluate.outputs(model, raw),
            labels=evaluate.predictions(model, raw).tolist() if model.classes else None,
        )
        remarks = [
            f"{inputs.name} inputs change the {each.what} of {each.rows.sum():,} of your "
            f"{len(rows):,} rows"
            for each in mismatches(model, outcome)
        ]
        found = self._judge(check.target, model, [outcome])
        return _joined(check, found, [*remarks, *inputs.notes_on(model)])

    def _is_simplified(self, outcomes: list[Outcome]) -> bool:
        """Whether the file reaches, not the model's leaves, but exactly the simplified model's."""
        numbered = [(each.rows, each.leaves) for each in outcomes if each.leaves is not None]
        if all(np.array_equal(found, self._leaves_of(rows)) for rows, found in numbered):
            return False
        simple = simplify(self._model)
        return all(np.array_equal(found, evaluate.leaves(simple, rows)) for rows, found in numbered)

    def _leaves_of(self, rows: Floats) -> Ints:
        for known_rows, leaves in self._known:
            if np.array_equal(known_rows, rows, equal_nan=True):
                return leaves
        self._known.append(pair := (rows, evaluate.leaves(self._model, rows)))
        return pair[1]


def _disagreement(model: Model, outcome: Outcome, wrong: Mismatch) -> Disagreement:
    index = int(wrong.rows.argmax())
    what = wrong.what
    (expected,), (found,) = (each[[index]].tolist() for each in (wrong.expected, wrong.found))
    if what == "leaves":
        tree = int(np.flatnonzero(wrong.expected[index] != wrong.found[index])[0])
        what, expected, found = f"in tree {tree} the leaf", expected[tree], found[tree]
    row = cells_of(model.features, outcome.rows[index].tolist())
    return Disagreement(outcome.call, what, row, expected, found)


def _joined(check: Check, further: Check, remarks: list[str]) -> Check:
    first = check.first or further.first
    return replace(
        check,
        status="disagrees" if first else "agrees",
        disagreements=check.disagreements + further.disagreements,
        first=first,
        remark="\n".join(filter(None, [check.remark, *remarks])),
    )


def _read_rows(model: Model, data: Any) -> Floats:
    if isinstance(data, np.ndarray | list | tuple):
        return np.asarray(encode_rows(model.features, data), np.float64)
    from treegen.tables.scoring import read_rows

    return np.asarray(read_rows(model, data, tested_only=True).rows, np.float64)
