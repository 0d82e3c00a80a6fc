"""Finding a model's features and targets among a table's columns."""

from collections.abc import Sequence

from treegen.errors import TreegenError
from treegen.ir import Model
from treegen.runtime.columns import find_columns
from treegen.runtime.messages import counted, listed
from treegen.tables.header import Header, is_name_by_position

_NAMES_GIVEN_ON_IMPORT = ("label", "value", "value_0")


def feature_positions(model: Model, needed: Sequence[int], header: Header) -> dict[int, int]:
    """Each feature's column: by name; or, in a table without a header, in the model's order."""
    absent = any(not header.matches(feature.name) for feature in model.features)
    if header.is_absent and (absent or _only_looks_positional(model)):
        return dict(enumerate(_in_order(model, header)))
    advice = ""
    if len(header.names) >= len(model.features):
        advice = " To read a file's columns in order, pass --no-header --skip-rows 1."
    return find_columns(model.features, needed, header.names, header.place, advice)


def target_positions(
    model: Model, header: Header, features: list[int], target: str | None, *, required: bool
) -> list[int]:
    """Empty if the table has no answers and need not."""
    names = list(model.targets)
    if target is not None:
        names = [str(target)] if len(names) == 1 else str(target).split(",")
        if len(names) != len(model.targets):
            raise TreegenError(f"--target needs {len(model.targets)} names, with commas between")
        return [header.find(name) for name in names]
    found = [at for name in names for at in header.matches(name) if at not in features]
    if len(found) == len(names):
        return found
    rest = sorted(set(range(len(header.names))) - set(features))
    target_is_unnamed = header.is_absent or (required and names[0] in _NAMES_GIVEN_ON_IMPORT)
    if target_is_unnamed and len(rest) == len(names) and rest[0] == len(features):
        return rest
    if not required:
        return []
    hint = " Name the target column with --target."
    positions = [header.find(name, hint) for name in names]
    if set(positions) & set(features):
        raise TreegenError(f"{header.place}: no column holds the target.{hint}")
    return positions


def _only_looks_positional(model: Model) -> bool:
    """x1 and x2 beside a target y came from a header, and do not mean the second and third."""
    names = (feature.name for feature in model.features)
    return any(map(is_name_by_position, names)) and not is_name_by_position(model.targets[0])


def _in_order(model: Model, header: Header) -> list[int]:
    count, width = len(model.features), len(header.names)
    # A model learnt without a header may have left columns out, so an extra one could be any.
    answers_last = not is_name_by_position(model.targets[0])
    if width == count or (width == count + len(model.targets) and answers_last):
        return list(range(count))
    raise TreegenError(
        f"{header.place}: the table has {counted(width, 'column')} and no header, but the model "
        f"has {counted(count, 'feature')}: {listed([feature.name for feature in model.features])}"
    )
