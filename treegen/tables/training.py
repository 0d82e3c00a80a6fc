"""A table -> the Dataset that the learners take."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from treegen.files import naming_the_file
from treegen.ir import Feature
from treegen.tables.dataset import Column, Dataset


def read_dataset(
    source: Any,
    *,
    target: str | None = None,
    task: str | None = None,
    categorical: Sequence[str] = (),
    ignore: Sequence[str] = (),
    weight: str | None = None,
    **reading: Any,
) -> Dataset:
    frame = read_frame(source).rename(columns=str)
    target = target or frame.columns[-1]
    if frame[target].isna().any():
        frame = frame[frame[target].notna()]
    names = [name for name in frame.columns if name not in (target, weight, *ignore)]
    typed = [_typed(frame[name], name in categorical) for name in names]
    few = frame[target].dtype.kind == "i" and frame[target].nunique() <= 20
    outcome, answers = _typed(frame[target], task == "classification" or (not task and few))
    return Dataset(
        tuple(feature for feature, _ in typed),
        tuple(column for _, column in typed),
        target,
        outcome.categories,
        answers if outcome.categories else answers.astype(np.float64),
        None if weight is None else frame[weight].to_numpy(np.float64),
    )


def read_frame(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    with naming_the_file(source):
        options = {"keep_default_na": False, "na_values": ["", "?", "NA"]}
        frame = pd.read_csv(source, float_precision="round_trip", **options)
        text = {name: str for name in frame if frame[name].dtype.kind not in "if"}
        return pd.read_csv(source, dtype=text, float_precision="round_trip", **options)


def _typed(series: Any, as_categories: bool) -> tuple[Feature, Column]:
    if series.dtype.kind in "iuf" and not as_categories:
        values = series.to_numpy()
        return Feature(series.name), values if values.dtype.kind == "f" else values.astype(float)
    codes, distinct = series.factorize(sort=True)
    labels = [int(each) if isinstance(each, float) else each for each in distinct.tolist()]
    return Feature(series.name, tuple(labels)), codes.astype(np.int32)
