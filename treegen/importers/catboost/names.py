"""The names behind CatBoost's hashes. It knows a category only by a 32-bit hash of its text."""

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from treegen.errors import TreegenError
from treegen.importers.documents import Section
from treegen.importers.imported import Indices
from treegen.importers.sample import Sample
from treegen.ir import Label
from treegen.ir.features import Kind

if TYPE_CHECKING:
    import pandas as pd

LOW_BITS = 0xFFFFFFFF  # a file spells a hash with a sign in some places, and without in others
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_PADDED_INTEGER = re.compile(r"([-+]?[0-9]{1,15})(\.0*)?")
_TRUTH = {"false": "0", "true": "1"}


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The texts that one categorical feature may have had."""

    hash_of: Mapping[str, int]
    in_data: Collection[str] = ()  # these are this feature's; a file's names may be any feature's
    row_hashes: Indices | None = None  # of each row of the data
    kind: Kind | None = None  # if the data tells
    known: set[int] = field(default_factory=set)  # the hashes found in the model so far

    @cached_property
    def texts_of(self) -> dict[int, list[str]]:
        """Two texts that share a hash are one category to CatBoost."""
        texts = defaultdict(list)
        for text, hashed in self.hash_of.items():
            texts[hashed].append(text)
        return dict(texts)

    def labels(self) -> dict[str, Label]:
        """The feature's categories in order, by their text. The empty text is a missing value."""
        texts = {text for each in self.known for text in self.texts_of[each]}.union(self.in_data)
        texts.discard("")
        if self.kind == "text" or not all(map(_INTEGER.fullmatch, texts)):
            return {text: text for text in sorted(texts)}
        are_truths = self.kind == "boolean" and texts <= {"0", "1"}
        return {text: text == "1" if are_truths else int(text) for text in sorted(texts, key=int)}


def read_vocabularies(
    info: Section, names: list[str], evidence: Mapping[int, set[int]], sample: Sample | None
) -> dict[int, Vocabulary]:
    """For each feature in `evidence`, which has some of the hashes that the model holds for it."""
    entries = info.sections("cat_features_hash") if "cat_features_hash" in info else []
    saved = {entry.text("value"): int(entry.number("hash")) & LOW_BITS for entry in entries}
    if not evidence or sample is None or (saved and not find_spec("catboost")):
        return {column: Vocabulary(saved) for column in evidence}
    columns = sample.columns(names, list(evidence))
    factorized = {column: _factorized(cells) for column, cells in columns.items()}
    readings = {
        column: _readings(cells, names[column], sample.is_file)
        for column, (_, cells) in factorized.items()
    }
    wanted = {text for each in readings.values() for _, texts in each for text in texts}
    hash_of = saved | _hashes_of(wanted - saved.keys())
    vocabularies = {}
    for column, (codes, _) in factorized.items():
        found = evidence[column]
        kind, texts = max(readings[column], key=lambda each: _overlap(each[1], hash_of, found))
        own = {text: hash_of[text] for text in texts}
        row_hashes = np.array([own[text] for text in texts], np.int64)[codes]
        vocabularies[column] = Vocabulary(saved | own, texts, row_hashes, kind)
    return vocabularies


def _overlap(texts: Iterable[str], hash_of: Mapping[str, int], found: set[int]) -> int:
    return len(found.intersection(hash_of[text] for text in texts))


def _factorized(cells: "pd.Series") -> tuple[Indices, list[Any]]:
    """A missing cell's code is -1, which finds the empty text at the end."""
    codes, distinct = cells.factorize()
    return codes, [*distinct.tolist(), ""]


def _readings(cells: list[Any], name: str, is_file: bool) -> list[tuple[Kind | None, list[str]]]:
    """The texts that CatBoost may have hashed for these cells, the likeliest first."""
    texts = [_text_of(cell, name) for cell in cells]
    types = set(map(type, cells[:-1]))
    if not is_file or types != {str}:
        return [("boolean" if types == {bool} else "text" if str in types else None, texts)]
    # Whoever read the file for training may have stripped its cells, given them a type, or kept
    # the space after each comma, which our reader drops.
    stripped = [text.strip() for text in texts]
    readings: list[tuple[Kind | None, list[str]]] = [(None, texts), (None, stripped)]
    readings.append((None, [*(f" {text}" for text in texts[:-1]), ""]))
    if all(text.lower() in _TRUTH for text in stripped[:-1]):
        readings.insert(0, ("boolean", [_TRUTH.get(text.lower(), "") for text in stripped]))
    numerals = [match for text in stripped[:-1] if (match := _PADDED_INTEGER.fullmatch(text))]
    if len(numerals) == len(stripped) - 1:
        readings.insert(0, (None, [*(str(int(match[1])) for match in numerals), ""]))
    return readings


def _text_of(cell: Any, name: str) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, int | np.integer) or (isinstance(cell, float) and cell.is_integer()):
        return str(int(cell))
    raise TreegenError(
        f"column {name!r} of the data holds {cell!r}, but CatBoost's categories are text or whole "
        "numbers: give the rows as they went into training"
    )


def _hashes_of(texts: Collection[str]) -> dict[str, int]:
    """CatBoost shows its hashes only in a saved model, so this saves a stump beside the texts."""
    if not find_spec("catboost"):
        raise TreegenError(
            "naming CatBoost's categories from data needs its package: pip install catboost, or "
            "save the model with model.save_model('model.json', format='json', pool=training_pool)"
        )
    from catboost import CatBoost, Pool

    stump = CatBoost({"iterations": 1, "thread_count": 1, "allow_writing_files": False})
    stump.fit([["a", 0], ["b", 1]], [0, 1], cat_features=[0], logging_level="Silent")
    hashes: dict[str, int] = {}
    # Of texts that share a hash, each file lists only one.
    while waiting := [text for text in texts if text not in hashes]:
        pool = Pool([[text, 0] for text in waiting], cat_features=[0], thread_count=1)
        listed = saved_as_json(stump, pool)["features_info"]["cat_features_hash"]
        hashes |= {entry["value"]: entry["hash"] & LOW_BITS for entry in listed}
        if not any(text in hashes for text in waiting):
            raise TreegenError(f"CatBoost gives no hash for the category {waiting[0]!r}")
    return hashes


def saved_as_json(source: Any, pool: Any = None) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        source.save_model(str(path), format="json", pool=pool)
        return json.loads(path.read_bytes())
