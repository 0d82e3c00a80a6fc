"""Holding an imported model against the live object that it came from."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.importers.imported import Imported
from treegen.importers.intake import LARGEST_FLOAT32
from treegen.ir import Feature, Label, Model, Table, evaluate
from treegen.ir.floats import Bools, Floats, Ints
from treegen.runtime import agreement
from treegen.search.edge_rows import edge_rows

if TYPE_CHECKING:
    import pandas as pd

_MAX_ROWS = 20_000
_MIN_ROWS = 500
_MAX_CELLS = 2_000_000  # rows x (trees + features), which is what the check's time goes by


class Answers(NamedTuple):
    """What the library says. What it has no way to tell is None."""

    rows: Floats  # as they went in, less any value that the library refuses
    leaves: NDArray[Any] | None
    raw: NDArray[Any]
    outputs: NDArray[Any] | None
    labels: NDArray[Any] | None


Ask = Callable[[Any, Imported, Floats], Answers]


def check_against(source: Any, imported: Imported, ask: Ask) -> None:
    """Raise unless both take the same branches and give the same answers on edge rows."""
    model = imported.model
    rows = rows_to_check(model)
    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # about our odd rows, not about the user's model
            answers = ask(source, imported, rows)
    except Exception as error:
        raise TreegenError(
            f"the import could not be checked, because the library raised {error!r}. "
            "check=False skips the check"
        ) from error
    reached = model.apply(answers.rows)
    if answers.leaves is not None:
        ours = np.column_stack([ids[reached[:, n]] for n, ids in enumerate(imported.leaf_ids)])
        theirs = shaped_like(ours, answers.leaves, "leaves")
        require(ours == theirs, "leaves", ours, theirs, answers.rows)
    raw = _check_raw_scores(model, reached, answers)
    # From here on the library's own raw scores, so that its rounding of their sum does not count.
    tolerance = 1e-5 if answers.raw.dtype == np.float32 else agreement.TOLERANCE
    if answers.outputs is not None:
        _check_outputs(model, raw, answers.outputs, answers.rows, tolerance)
    if answers.labels is not None:
        _check_labels(model, raw, answers.labels, answers.rows, tolerance)


def rows_to_check(model: Model) -> Floats:
    """Edge rows, without the values that the libraries refuse or read differently by design."""
    affordable = _MAX_CELLS // (len(model.trees) + len(model.features))
    limit = min(max(affordable, _MIN_ROWS), _MAX_ROWS)
    searched = model
    if model.lets and all(isinstance(let.value, Table) for let in model.lets):
        # Steering through hundreds of tables is slow. Rows for their entries come from `ask`.
        searched = replace(model, features=model.columns, lets=())
    rows = np.array(edge_rows(searched, limit=limit)[:, : len(model.features)])
    for values, feature in zip(rows.T, model.features, strict=True):
        if feature.categories is not None:
            # The libraries would truncate a fractional code to a known one.
            values[~np.isin(values, feature.codes) & ~np.isnan(values)] = _unseen_code(feature)
        elif model.precision == "float32":
            values.clip(-LARGEST_FLOAT32, LARGEST_FLOAT32, out=values)
    return rows


def _unseen_code(feature: Feature) -> float:
    return np.nan if feature.kind == "boolean" else max(feature.codes.max() + 1, 0)


def as_frame(imported: Imported, rows: Floats) -> "pd.DataFrame":
    """The rows as a user would pass them, with names for the categories that have them."""
    import pandas as pd

    columns: dict[str, Any] = {}
    for column, feature in enumerate(imported.model.features):
        values = rows[:, column]
        own = imported.named_columns.get(column)
        columns[feature.name] = (
            values if own is None else pd.Categorical(_names(feature, own, values))
        )
    return pd.DataFrame(columns)


def _names(feature: Feature, own: Sequence[Any], codes: Floats) -> list[Any]:
    if feature.categories is None:  # the column was empty in training
        return [None] * len(codes)
    unseen: Label | None = None
    if all(isinstance(each, str) for each in own):
        unseen = f"{max(own)}?"
    elif feature.kind == "integer":
        unseen = int(_unseen_code(feature))
    names = [*own, unseen, None]
    return [names[position] for position in feature.positions(codes)]


def _check_raw_scores(model: Model, reached: Ints, answers: Answers) -> Floats:
    ours = evaluate.raw_scores(model, reached)
    theirs = shaped_like(ours, answers.raw, "raw scores").astype(np.float64)
    allowed = agreement.summing_error(model, reached, answers.raw.dtype)
    require(agreement.is_within(allowed, ours, theirs), "raw scores", ours, theirs, answers.rows)
    return theirs


def _check_outputs(
    model: Model, raw: Floats, outputs: NDArray[Any], rows: Floats, tolerance: float
) -> None:
    ours = evaluate.outputs(model, raw)
    if model.n_scores < model.n_outputs and outputs.size == len(rows):
        ours = ours[:, 1:]  # a booster gives only the second class's probability
    theirs = shaped_like(ours, outputs, "outputs")
    with np.errstate(over="ignore"):
        narrowed = ours.astype(theirs.dtype)
    near = agreement.is_within(agreement.rounding_error(ours, tolerance), narrowed, theirs)
    require(near, "outputs", ours, theirs, rows)


def _check_labels(
    model: Model, raw: Floats, labels: NDArray[Any], rows: Floats, tolerance: float
) -> None:
    ours = evaluate.predictions(model, raw)[:, None]
    theirs = shaped_like(ours, labels, "labels")
    # A library that goes by its probabilities sees a tie where the link rounds a lead away.
    possible = agreement.possible_classes(model, raw, tolerance=tolerance)
    require(agreement.is_possible(model, possible, theirs)[:, None], "labels", ours, theirs, rows)


def shaped_like(ours: NDArray[Any], theirs: NDArray[Any], what: str) -> NDArray[Any]:
    if np.size(theirs) != ours.size:
        raise disagreement(f"its {what} have the shape {np.shape(theirs)}, and ours {ours.shape}")
    return np.reshape(theirs, ours.shape)


def require(
    agree: Bools, what: str, ours: NDArray[Any], theirs: NDArray[Any], rows: Floats
) -> None:
    if not agree.all():
        row, column = np.argwhere(~agree)[0]
        shown = np.array2string(rows[row], separator=", ", formatter={"all": str}, threshold=30)
        raise disagreement(
            f"the {what} differ on {(~agree).any(axis=1).sum()} of {len(rows)} edge rows, such as "
            f"{' '.join(shown.split())}, where entry {column} is {theirs[row, column]} in the "
            f"library and {ours[row, column]} in treegen"
        )


def disagreement(detail: str) -> TreegenError:
    return TreegenError(
        f"the imported model does not agree with the original: {detail}. The library's version, "
        "or a subclass, may predict in a way that treegen does not know"
    )
