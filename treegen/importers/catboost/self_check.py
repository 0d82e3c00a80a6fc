"""Asking CatBoost itself, on rows that hold the categories' own text."""

from typing import Any

import numpy as np

from treegen.importers.imported import Imported
from treegen.importers.self_check import Answers
from treegen.ir import Cut, Feature, Link, Model, Table
from treegen.ir.floats import Floats, next_above

_ROWS_FOR_TABLES = 3_000


def ask(source: Any, imported: Imported, rows: Floats) -> Answers:
    import pandas as pd
    from catboost import CatBoost, Pool

    model = imported.model
    rows = np.vstack([rows, _rows_for_tables(model, rows)])
    cells = {
        column: rows[:, column] if feature.categories is None else _texts(feature, rows[:, column])
        for column, feature in enumerate(model.features)
    }
    categorical = [column for column, each in enumerate(model.features) if each.categories]
    names = [feature.name for feature in model.features]
    pool = Pool(pd.DataFrame(cells), cat_features=categorical, feature_names=names)

    def predict(kind: str) -> Any:
        return CatBoost.predict(source, pool, prediction_type=kind)

    leaves, raw = source.calc_leaf_indexes(pool), predict("RawFormulaVal")
    if model.classes is not None:
        return Answers(rows, leaves, raw, predict("Probability"), predict("Class"))
    has_several_labels = model.output == Link("sigmoid")
    outputs = predict("Probability") if has_several_labels else source.predict(pool)
    return Answers(rows, leaves, raw, outputs, None)


def _rows_for_tables(model: Model, edge_rows: Floats) -> Floats:
    """Edge rows that reach some entries of each table, which chance would miss."""
    tables = [let.value for let in model.lets if isinstance(let.value, Table)]
    random = np.random.default_rng(0)
    blocks = [edge_rows[:0]]
    for table in tables:
        chosen = random.permutation(len(table.entries))[: 1 + _ROWS_FOR_TABLES // len(tables)]
        block = edge_rows[random.integers(len(edge_rows), size=len(chosen))]
        combinations = np.array([table.entries[entry][0] for entry in chosen])
        for key, parts in zip(table.keys, combinations.T, strict=True):
            if isinstance(key, int):
                block[:, key] = model.features[key].codes[parts]
            elif isinstance(key, Cut):
                above = next_above(key.threshold, model.precision)
                block[:, key.feature] = np.where(parts == key.negated, above, key.threshold)
            else:
                listed = model.features[key.feature].codes[list(key.members)]
                block[parts == 1, key.feature] = listed[0] if len(listed) else np.nan
        blocks.append(block)
    return np.vstack(blocks)


def _texts(feature: Feature, codes: Floats) -> Any:
    """CatBoost refuses a missing category, which the import reads as the empty text."""
    known = [each if isinstance(each, str) else str(int(each)) for each in feature.categories or ()]
    return np.array([*known, f"{max(known)}?", ""], object)[feature.positions(codes)]
