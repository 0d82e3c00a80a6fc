"""New weights and values for the leaves of an edited model, from data."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.analysis.leaf_fitting import Fit, check_fittable, class_positions, fit
from treegen.dsl.editing import with_returns
from treegen.dsl.reader import Document, read_document
from treegen.dsl.source import SIGNATURE, Source, is_text_format
from treegen.dsl.writer import leaf_texts, write
from treegen.errors import TreegenError
from treegen.files import PathLike, real_path
from treegen.ir import Feature, Model
from treegen.ir.costs import cheapest
from treegen.ir.floats import Bools, Floats, Rows
from treegen.ir.transforms import with_more_features
from treegen.limits import PROOF_SECONDS
from treegen.loading import model_and_document
from treegen.lower.class_options import weighting_note
from treegen.lower.notation import output_texts
from treegen.overwriting import (
    Replacement,
    check_replaceable,
    copy_note,
    origin_of_text_from,
    replace_files,
    unknown_origin,
)
from treegen.proofs.proving import insist_on_requirements

_LISTED = 20


@dataclass(frozen=True)
class LeafChange:
    line: int  # in the new text
    old: str  # what followed `return`
    new: str
    flips_label: bool


@dataclass(frozen=True)
class Refit:
    model: Model
    written: Path | None
    n_rows: int
    changes: tuple[LeafChange, ...]
    decided: tuple[int, ...]  # the lines of the leaves that have no weights, and so stayed
    unreached: tuple[int, ...]  # the lines of the other leaves that no row reached, which stayed
    copy: Path | None = None  # of the file that was replaced, if it may have held edits

    def __str__(self) -> str:
        flips = [change for change in self.changes if change.flips_label]
        others = [change for change in self.changes if not change.flips_label]
        total = sum(len(tree.leaves) for tree in self.model.trees)
        rows = f"{self.n_rows:,} row{'s' * (self.n_rows > 1)}"
        lines = [f"{len(self.changes):,} of {total:,} leaves changed, on {rows}"]
        if note := weighting_note(self.model):
            lines.append(note)
        for change in flips + others[:_LISTED]:
            note = "   (the label changed)" * change.flips_label
            lines.append(f"  line {change.line}: {change.old} -> {change.new}{note}")
        if len(others) > _LISTED:
            lines.append(f"  ... and {len(others) - _LISTED:,} more")
        if self.decided:
            lines.append(f"kept as written, having no weights: {_lines_text(self.decided)}")
        if self.unreached:
            lines.append(f"kept as written, since no row gets there: {_lines_text(self.unreached)}")
        if self.written:
            lines.append(f"wrote {self.written}")
        if self.copy:
            lines.append(f"  {copy_note(self.copy)}")
        return "\n".join(lines)


def _lines_text(lines: tuple[int, ...]) -> str:
    more = f" and {len(lines) - _LISTED:,} more" * (len(lines) > _LISTED)
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines[:_LISTED]))}{more}"


def refit(
    model: Model | PathLike,
    data: Any,
    *,
    output: PathLike | None = None,
    target: str | None = None,
    weight: str | None = None,
    force: bool = False,
    seconds: float = PROOF_SECONDS,
    **reading: Any,
) -> Refit:
    """Recompute each leaf that states weights from the rows of a frame or a file that reach it.

    A `.tree` file is edited in place, unless `output` names another. Only its leaves change.
    `target` and `weight` name the target column and the column of row weights. `force` and
    `seconds` are as in `export`: nothing is written unless each `require` line still holds.
    """
    loaded, document = model_and_document(model)
    check_fittable(loaded)
    destination = _destination(model, output)
    inputs = _inputs(model, data, destination)
    if destination:
        check_replaceable(destination, SIGNATURE, inputs, force=force)
    old = document or read_document(Source("the model", write(loaded)))
    if weight is None and loaded.row_weight:
        weight = loaded.row_weight
    rows, truth, weights = _read_cases(loaded, data, weight, target=target, **reading)
    reached = loaded.apply(rows)
    fits = [fit(loaded, tree, reached[:, n], truth, weights) for n, tree in enumerate(loaded.trees)]
    edits = list(_edits(loaded, fits))
    answers = {old.node_lines[edit.tree][edit.node]: edit.new for edit in edits}
    new = read_document(with_returns(old.source, answers))  # write only what reads back
    if destination:
        insist_on_requirements(new.model, seconds, "the refitted model is not written")
    written = destination if answers or output is not None else None
    copy = None
    if written:
        origin = (
            origin_of_text_from(Path(old.source.name), written)
            if document
            else unknown_origin(written)
        )
        in_place = document is not None and real_path(old.source.name) == real_path(written)
        files = {written: Replacement(new.source.content, origin, is_edit=in_place)}
        copy = replace_files(files, inputs, force=force).get(written)
    changes = tuple(
        LeafChange(new.node_lines[edit.tree][edit.node], edit.old, edit.new, edit.flips_label)
        for edit in edits
    )
    decided = _leaf_lines(new, [np.isnan(each.leaves.weights) for each in fits])
    unreached = _leaf_lines(new, [each.unreached for each in fits])
    return Refit(new.model, written, len(rows), changes, decided, unreached, copy)


def _destination(model: Model | PathLike, output: PathLike | None) -> Path | None:
    path = model if output is None else output
    if isinstance(path, Model):
        return None
    if not is_text_format(path):
        raise TreegenError(f"{path}: refit writes text, so name a .tree file as its output (-o)")
    return Path(path)


def _inputs(model: Model | PathLike, data: Any, destination: Path | None) -> list[Path]:
    """The files to keep from being replaced. A text that is edited in place is not one."""
    files = [Path(each) for each in (model, data) if isinstance(each, str | os.PathLike)]
    return [
        file
        for file in files
        if not (is_text_format(file) and destination and real_path(file) == real_path(destination))
    ]


def _read_cases(
    model: Model, data: Any, weight: str | None, **reading: Any
) -> tuple[Rows, NDArray[Any], Floats]:
    """The rows, their class positions or values, and their weights."""
    from treegen.tables.scoring import read_rows

    features = model.features
    if weight is not None and weight not in (feature.name for feature in features):
        features = (*features, Feature(weight))  # to be read like any other number
    try:
        cases = read_rows(with_more_features(model, features), data, answers="required", **reading)
    except TreegenError as error:
        if weight != model.row_weight or repr(weight) not in str(error):
            raise
        raise TreegenError(
            f"{error}\nThe tree's rows were weighted by {weight!r}. Name another column with "
            "--weight, or delete the line `row_weight` to count each row once"
        ) from None
    if cases.answers is None or not len(cases.rows):
        raise TreegenError("the data has no rows to refit on")
    weights = np.ones(len(cases.rows))
    if weight is not None:
        column = [feature.name for feature in features].index(weight)
        weights = np.asarray(cases.rows[:, column], np.float64)
        if features[column].categories or not (np.isfinite(weights) & (weights >= 0)).all():
            raise TreegenError(f"column {weight!r}: every weight must be a number, 0 or more")
    rows = cases.rows[:, : len(model.features)]
    if model.classes is not None:
        truth = class_positions(model, cases.answers)
        factors = np.array(model.class_factors)[truth] if model.class_factors else 1.0
        return rows, truth, weights * factors
    return rows, cases.answers, weights


class _Edit(NamedTuple):
    tree: int
    node: int
    old: str
    new: str
    flips_label: bool


def _edits(model: Model, fits: Sequence[Fit]) -> Iterator[_Edit]:
    outputs = output_texts(model.targets, model.classes)
    for number, (tree, (leaves, _)) in enumerate(zip(model.trees, fits, strict=True)):
        nodes = np.flatnonzero(tree.is_leaf).tolist()
        before, after = (
            leaf_texts(each, outputs, model.cost_matrix) for each in (tree.leaves, leaves)
        )
        labels = [cheapest(each.scores, model.cost_matrix) for each in (tree.leaves, leaves)]
        flips = (labels[0] != labels[1]).tolist()
        for node, old, new, flip in zip(nodes, before, after, flips, strict=True):
            if old != new:
                yield _Edit(number, node, old, new, flip and model.classes is not None)


def _leaf_lines(document: Document, chosen: Sequence[Bools]) -> tuple[int, ...]:
    by_tree = zip(document.model.trees, document.node_lines, chosen, strict=True)
    return tuple(
        lines[node]
        for tree, lines, leaves in by_tree
        for node in np.flatnonzero(tree.is_leaf)[leaves]
    )
