"""Writing a model as files of any kind."""

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from treegen.dsl.source import is_text_format
from treegen.errors import TreegenError, TreegenWarning, did_you_mean
from treegen.exporters.registry import TARGETS, target_of
from treegen.exporters.target import Rendered
from treegen.files import PathLike
from treegen.ir import Model
from treegen.ir.model import check_is_model
from treegen.ir.transforms import as_shipped
from treegen.limits import MAX_WRITTEN_ZEROS, MAX_WRITTEN_ZEROS_A_LEAF, PROOF_SECONDS, check_limit
from treegen.loading import load
from treegen.overwriting import (
    GENERATED,
    Replacement,
    check_replaceable,
    copy_note,
    origin_of_text_from,
    replace_files,
    unknown_origin,
)
from treegen.runtime.cells import number_in


def export(
    model: Model | PathLike,
    *paths: PathLike,
    force: bool = False,
    seconds: float = PROOF_SECONDS,
    **options: Any,
) -> list[str]:
    """Write the model to each path, in the format that its suffix names: all files or none.

    Without `force` it refuses to replace an input, a read-only file, or one that treegen did not
    write. A file that may hold edits is copied first, with a warning that says where.

    Nothing is written unless each `require` line is proven, within `seconds` for each.

    Each option goes to the targets that take it. Returns the targets' notes, such as the size of
    firmware tables or the error bound of a lossy option.
    """
    source = Path(model) if isinstance(model, str | os.PathLike) else None
    outputs = Outputs(tuple(map(Path, paths)), force, source, seconds=seconds)
    outputs.check(options)
    loaded = load(model) if isinstance(model, str | os.PathLike) else model
    rendered = render_all(loaded, outputs.paths, options)
    for path, copy in outputs.write(loaded, rendered).items():
        warnings.warn(f"{path}: {copy_note(copy)}", TreegenWarning, stacklevel=2)
    return [f"{path}: {note}" for path, each in rendered.items() for note in each.notes]


@dataclass(frozen=True)
class Outputs:
    """The files to write, and those that the work reads."""

    paths: Sequence[Path]
    force: bool = False
    source: Path | None = None  # the file of the model, or of the tree that training starts from
    tables: Sequence[Path] = ()
    is_learned: bool = False  # true if the model was trained just now
    seconds: float = PROOF_SECONDS  # for the proof of each requirement

    def check(self, options: Mapping[str, Any]) -> None:
        """Refuse a bad request before the long work starts."""
        check_request(self.paths, options)
        self._check_replaceable()

    def write(self, model: Model, rendered: Mapping[Path, Rendered]) -> dict[Path, Path]:
        """Returns where the copy is, for each old file that needed one."""
        if model.requirements:
            from treegen.proofs.proving import insist_on_requirements

            insist_on_requirements(model, self.seconds)
        self._check_replaceable()  # again, as the work may have taken hours
        files = {
            path: Replacement(each.content, self._origin(model, path))
            for path, each in rendered.items()
        }
        return replace_files(files, self._inputs, force=self.force)

    @property
    def _inputs(self) -> list[Path]:
        return [*self.tables, *filter(None, [self.source])]

    def _check_replaceable(self) -> None:
        for path in self.paths:
            check_replaceable(path, target_of(path).signature, self._inputs, force=self.force)

    def _origin(self, model: Model, path: Path) -> str:
        if not is_text_format(path):
            return GENERATED
        if self.source is not None and is_text_format(self.source):
            return origin_of_text_from(self.source, path)
        if self.source is not None or self.is_learned:
            return GENERATED
        return "from a model in memory" if _looks_hand_written(model) else unknown_origin(path)


def _looks_hand_written(model: Model) -> bool:
    """It has comments, or a decision: a leaf without weights in a lone tree."""
    if model.comments or any(tree.comments or tree.heading for tree in model.trees):
        return True
    return len(model.trees) == 1 and bool(np.isnan(model.trees[0].leaves.weights).any())


def render_all(
    model: Model, paths: Sequence[Path], options: Mapping[str, Any]
) -> dict[Path, Rendered]:
    check_is_model(model)
    given = {option: value for option, value in options.items() if value is not None}
    if given.pop("simplify", False):
        from treegen.analysis.simplify import simplify

        model = simplify(model)
    check_request(paths, given)
    shipped = as_shipped(model)
    rendered = {}
    for path in paths:
        target = target_of(path)
        try:
            if not target.omits_zeros:
                _check_zeros(model)
            shown = model if target.is_source or target.shows_policy else shipped
            rendered[path] = target.render(shown, **options_for(path, given))
        except TreegenError as error:
            raise TreegenError(f"{path}: {error}") from None
        if target.run and not target.is_source:
            notes = (*rendered[path].notes, *_notes_on_markers(model))
            rendered[path] = rendered[path]._replace(notes=notes)
    return rendered


def _notes_on_markers(model: Model) -> list[str]:
    """Code would reject a word such as n/a or find it unseen, but -999 passes for a number."""
    markers = ", ".join(each for each in model.na or () if number_in(each) is not None)
    note = (
        f"training read {markers} as missing, and this file does not: pass a missing value instead"
    )
    return [note] if markers else []


def check_request(paths: Sequence[Path], options: Mapping[str, Any]) -> None:
    """Refuse an unknown suffix, and an option that would have no effect."""
    if not paths:
        raise TreegenError("name at least one file to write")
    known = {"name", "simplify"}.union(*map(options_of, paths))
    for option, value in options.items():
        if value is not None and option not in known:
            names = ", ".join(path.name for path in paths)
            hint = did_you_mean(option, known)
            raise TreegenError(f"the option {option!r} does not apply to {names}.{hint}")


def options_of(path: Path) -> list[str]:
    return [option.name for option in target_of(path).options]


def options_for(path: Path, options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the options that this file's target takes."""
    wanted = {"name": path.stem, **options}
    return {option: wanted[option] for option in options_of(path) if option in wanted}


def _check_zeros(model: Model) -> None:
    tables = [tree.leaves.scores for tree in model.trees]
    zeros = sum(int((table == 0).sum()) for table in tables)
    limit = max(MAX_WRITTEN_ZEROS, MAX_WRITTEN_ZEROS_A_LEAF * sum(map(len, tables)))
    sparse = " and ".join(x.suffix for x in TARGETS.values() if x.omits_zeros and x.run)
    check_limit(zeros, limit, f"the leaves' scores of 0, which only {sparse} leave out")
