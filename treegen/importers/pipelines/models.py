"""A fitted pipeline as one model over its raw columns."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.importers.imported import Imported, Part, Unwrapping
from treegen.importers.intake import Intake, lineage, overlap
from treegen.importers.pipelines.axes import Axis, axes_of
from treegen.importers.pipelines.domains import around, divide_axes, split_where_passed
from treegen.importers.pipelines.layout import Layout, lay_out, split_pipeline
from treegen.importers.pipelines.precision import float32_roots, misplaced_roots
from treegen.importers.pipelines.probing import Probe, Prober
from treegen.importers.pipelines.rewriting import over_raw_columns
from treegen.importers.sample import Sample
from treegen.ir import Feature
from treegen.ir.features import UNSEEN_CODE
from treegen.ir.floats import Bools
from treegen.ir.transforms import narrowed

if TYPE_CHECKING:
    import pandas as pd


def import_pipeline(pipeline: Any, sample: Sample | None) -> Unwrapping:
    steps, place, last = split_pipeline(pipeline)
    if not steps:
        return (yield Part(last, sample, place))
    with _quietly():
        layout = lay_out(steps)
        rows = _rows_of(sample, layout, last)
        transformed = None if rows is None else _transformed(rows, layout)
    final = yield Part(last, transformed, place)
    if len(final.model.features) != len(layout.columns):
        raise TreegenError(
            f"{place} takes {len(final.model.features)} columns, but treegen can follow "
            f"{len(layout.columns)} through the steps before it"
        )
    with np.errstate(all="ignore"):
        narrow = float32_roots(layout, final, {} if rows is None else dict(enumerate(rows.dtypes)))
    axes = axes_of(layout, final.model, final.intakes, narrow)
    with _quietly():
        whole = _folded(final, layout, axes)
        if doubted := misplaced_roots(layout, whole, np.float64) - narrow:
            # A function that is given several columns computes in one type.
            for stage in layout.stages:
                roots = {each.root for each in stage.inputs if each.is_verbatim}
                doubted |= roots if stage.is_function and roots & doubted else set()
            axes = axes_of(layout, final.model, final.intakes, narrow | doubted)
            other = _folded(final, layout, axes)
            return whole if misplaced_roots(layout, other, np.float32) & doubted else other
        return whole


@contextmanager
def _quietly() -> Iterator[None]:
    """The steps are called many times, on odd rows, and should neither warn nor start workers."""
    from joblib import parallel_config

    with warnings.catch_warnings(), np.errstate(all="ignore"), parallel_config("sequential"):
        warnings.simplefilter("ignore")
        yield


def _folded(final: Imported, layout: Layout, axes: list[Axis]) -> Imported:
    divide_axes(layout, axes)
    prober = Prober(layout, axes, layout.route)
    try:
        is_sparse = prober.gives_sparse()
    except Exception as error:
        raise TreegenError(f"its steps raised {error!r} on treegen's trial rows") from error
    flags = [is_sparse and each for each in final.from_xgboost]
    if len(flags) != len(final.model.trees):  # a wrapper has left some out
        flags = [any(flags)] * len(final.model.trees)
    model = over_raw_columns(final.model, final.intakes, prober, flags)
    if final.model.precision == "float32" or any(a.intake.dtype == np.float32 for a in axes):
        model = narrowed(model)
    return replace(
        final, model=model, leaf_ids=(), named_columns={}, intakes=_intakes(final, prober)
    )


def _intakes(final: Imported, prober: Prober) -> dict[str, Intake]:
    """Which raw values get through the steps and then the final model, for the self-check."""
    axes, features = prober.axes, final.model.features
    roots = {n: each.root for n, each in enumerate(prober.layout.columns) if not each.is_flag}
    theirs = [final.intakes.get(feature.name, Intake()) for feature in features]
    limits = [
        (root, n, around(np.ravel(theirs[n].spans)))
        for n, root in roots.items()
        if axes[root].is_number and features[n].categories is None
    ]
    split_where_passed(prober, limits)
    ends = [axis.ends() for axis in axes]
    taken = [np.ones(len(each), np.bool_) for each in ends]
    found = prober.run([Probe(root, n, ends[root]) for n, root in roots.items()])
    for (n, root), cells in zip(roots.items(), found, strict=True):
        taken[root] &= _are_taken(cells, features[n], theirs[n])
    intakes = {}
    for axis, fine in zip(axes, taken, strict=True):
        pieces = fine[: len(axis.lows)]
        lows, highs = axis.lows[pieces].tolist(), axis.highs[pieces].tolist()
        intakes[axis.feature.name] = replace(
            axis.intake,
            takes_missing=axis.takes_missing and bool(fine[-1]),
            takes_unseen=UNSEEN_CODE in lows,
            spans=overlap(tuple(zip(lows, highs, strict=True)), axis.intake.spans),
        )
    return intakes


def _are_taken(cells: NDArray[Any], feature: Feature, intake: Intake) -> Bools:
    taken = np.ones(len(cells), np.bool_)
    if feature.categories is None and cells.dtype != object:
        taken = intake.nearest_taken(cells) == cells
    elif feature.categories and not intake.takes_unseen:
        known = {(intake.values or {}).get(each, each) for each in feature.categories}
        taken = np.array([each in known for each in cells.tolist()])
    takes_nan = intake.takes_missing and not isinstance(intake.missing, str)
    return np.where(cells != cells, takes_nan, taken)


def _rows_of(sample: Sample | None, layout: Layout, last: Any) -> "pd.DataFrame | None":
    """The raw columns of `data`. A file, which may be huge, is read only for CatBoost's names."""
    import pandas as pd

    if sample is None or (sample.is_file and not _holds_catboost(last)):
        return None
    columns = sample.columns(layout.names, range(len(layout.names)))
    texts = {
        column.root
        for stage in layout.stages
        for column, reading in zip(stage.inputs, stage.readings, strict=True)
        if reading.categories is not None and any(isinstance(c, str) for c in reading.categories)
    }
    for root, cells in columns.items():
        if sample.is_file and cells.dtype == object:
            columns[root] = cells.where(cells.notna(), np.nan)
            with suppress(ValueError):
                columns[root] = columns[root] if root in texts else pd.to_numeric(cells)
    return pd.DataFrame(
        {layout.names[n]: each.reset_index(drop=True) for n, each in columns.items()}
    )


def _holds_catboost(estimator: Any) -> bool:
    inner = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    return any("catboost.CatBoost" in lineage(each) for each in (estimator, *inner))


def _transformed(rows: "pd.DataFrame", layout: Layout) -> Sample | None:
    table: Any = rows.copy() if layout.has_names else rows.to_numpy(copy=True)
    try:
        for transform in layout.route:
            table = transform(table)
    except Exception as error:
        raise TreegenError(f"its steps raised {error!r} on the data") from error
    return None if hasattr(table, "tocsr") else Sample(table)
