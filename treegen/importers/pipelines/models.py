"""A fitted pipeline as one model over its raw columns."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from treegen.errors import TreegenError
from treegen.importers.imported import Imported, Part, Unwrapping
from treegen.importers.intake import LARGEST_FLOAT32, Intake, lineage
from treegen.importers.pipelines.axes import axes_of
from treegen.importers.pipelines.domains import divide_axes
from treegen.importers.pipelines.layout import Layout, lay_out, split_pipeline
from treegen.importers.pipelines.probing import Probe, Prober
from treegen.importers.pipelines.rewriting import over_raw_columns
from treegen.importers.sample import Sample
from treegen.ir.transforms import narrowed

if TYPE_CHECKING:
    import pandas as pd

_SIZES = 10.0 ** np.arange(-3, 31)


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
    with _quietly():
        return _folded(final, layout, {} if rows is None else dict(enumerate(rows.dtypes)))


@contextmanager
def _quietly() -> Iterator[None]:
    """The steps are called many times, on odd rows, and should neither warn nor start workers."""
    from joblib import parallel_config

    with warnings.catch_warnings(), np.errstate(all="ignore"), parallel_config("sequential"):
        warnings.simplefilter("ignore")
        yield


def _folded(final: Imported, layout: Layout, dtypes: Mapping[int, Any]) -> Imported:
    axes = axes_of(layout, final.model, final.intakes, dtypes)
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
    axes, columns = prober.axes, prober.layout.columns
    tried = [axis.ends() for axis in axes]
    for root, axis in enumerate(axes):
        if axis.is_number:
            sizes = np.r_[-_SIZES, 0, _SIZES]
            tried[root] = np.r_[tried[root], sizes[axis.holds(sizes)]]
    probes = [Probe(c.root, n, tried[c.root]) for n, c in enumerate(columns) if not c.is_flag]
    taken = [np.ones(len(each), np.bool_) for each in tried]
    for probe, cells in zip(probes, prober.run(probes), strict=True):
        feature = final.model.features[probe.column]
        intake = final.intakes.get(feature.name, Intake())
        takes_nan = intake.takes_missing and not isinstance(intake.missing, str)
        taken[probe.root] &= (cells == cells) | takes_nan
        if feature.categories is None and cells.dtype != object:
            taken[probe.root] &= ~((cells < intake.low) | (cells > intake.high))
        elif feature.categories and not intake.takes_unseen:
            known = {(intake.values or {}).get(each, each) for each in feature.categories}
            taken[probe.root] &= [each != each or each in known for each in cells.tolist()]
    intakes = {}
    for axis, values, fine in zip(axes, tried, taken, strict=True):
        values = values[fine]
        present = values[~np.isnan(values)]
        intake = replace(axis.intake, takes_missing=len(present) < len(values))
        if not axis.is_number:
            intake = replace(intake, takes_unseen=not np.isin(present, axis.feature.codes).all())
        elif len(present):
            low, high = np.clip([present.min(), present.max()], -LARGEST_FLOAT32, LARGEST_FLOAT32)
            intake = replace(intake, low=low, high=high)
        if axis.is_number and np.array_equal(axis.lows, axis.highs, equal_nan=True):
            intake = replace(intake, only=tuple(axis.lows.tolist()))
        intakes[axis.feature.name] = intake
    return intakes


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
