"""Writing a model as files of any kind."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from treegen.errors import TreegenError, did_you_mean
from treegen.exporters.registry import target_of
from treegen.exporters.target import Rendered
from treegen.files import PathLike, write_files
from treegen.ir import Model
from treegen.ir.model import check_is_model
from treegen.ir.transforms import without_unread_categories
from treegen.limits import MAX_WRITTEN_ZEROS, MAX_WRITTEN_ZEROS_A_LEAF, check_limit


def export(model: Model, *paths: PathLike, **options: Any) -> list[str]:
    """Write the model to each path, in the format that its suffix names: all files or none.

    Each option goes to the targets that take it. Returns the targets' notes, such as the size of
    firmware tables or the error bound of a lossy option.
    """
    rendered = render_all(model, [Path(path) for path in paths], options)
    write_files({path: each.content for path, each in rendered.items()})
    return [f"{path}: {note}" for path, each in rendered.items() for note in each.notes]


def render_all(
    model: Model, paths: Sequence[Path], options: Mapping[str, Any]
) -> dict[Path, Rendered]:
    check_is_model(model)
    given = {option: value for option, value in options.items() if value is not None}
    if given.pop("simplify", False):
        from treegen.analysis.simplify import simplify

        model = simplify(model)
    check_request(paths, given)
    shipped = without_unread_categories(model)
    rendered = {}
    for path in paths:
        target = target_of(path)
        try:
            if model.lets and not target.derives_columns:
                raise TreegenError("this target cannot compute a `let`")
            if not target.omits_zeros:
                _check_zeros(model)
            shown = model if target.is_source else shipped
            rendered[path] = target.render(shown, **options_for(path, given))
        except TreegenError as error:
            raise TreegenError(f"{path}: {error}") from None
    return rendered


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
    check_limit(zeros, limit, "the leaves' scores of 0, which only .tree and .h leave out")
