"""Opening a model that another library saved. Its content tells the kind; ONNX goes by suffix."""

import codecs
import io
import json
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from treegen.errors import TreegenError, TreegenWarning
from treegen.files import read_model_file
from treegen.importers.amendments import Rounds, stopped, with_classes
from treegen.importers.catboost import models as catboost
from treegen.importers.categories import with_empty_as_missing
from treegen.importers.documents import Section
from treegen.importers.imported import Imported
from treegen.importers.lightgbm import models as lightgbm
from treegen.importers.lightgbm.text import LineError, looks_like_lightgbm
from treegen.importers.objects import import_object
from treegen.importers.sample import Sample
from treegen.importers.xgboost import models as xgboost
from treegen.importers.xgboost.ubjson import looks_like_ubjson, parse_ubjson
from treegen.ir import Label, Model

_PICKLE_SUFFIXES = {".pkl", ".pickle", ".joblib"}
_PACKED_SUFFIXES = {".gz", ".bz2", ".xz", ".lzma", ".z"}
_PICKLE_STARTS = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))
_TABLE_SUFFIXES = {".csv", ".tsv", ".data", ".arff", ".xlsx", ".parquet"}
_DUMP_OF_XGBOOST = (
    "this is XGBoost's dump_model, which lacks the base score and the objective: "
    "save the model with booster.save_model('model.json')"
)


def load_saved(
    path: Path,
    n_rounds: Rounds,
    classes: Iterable[Label] | None,
    sample: Sample | None,
    *,
    trust_pickle: bool,
) -> Model:
    content = read_model_file(path)
    with naming_the_model(path):
        if _is_pickle(path, content):
            imported = import_object(_unpickled(content, trust_pickle), sample)
        else:
            imported = _import(path, content, sample, every_round=n_rounds is not None)
        model = with_empty_as_missing(stopped(imported, n_rounds), sample)
        if classes is not None:
            return with_classes(model, classes)
    if imported.lacks_labels:
        warnings.warn(
            f"{path}: LightGBM saves no labels, so the classes are numbered from 0. If they had "
            "others, pass those with --classes, or classes= to treegen.load",
            TreegenWarning,
            stacklevel=2,
        )
    return model


@contextmanager
def naming_the_model(path: Path) -> Iterator[None]:
    try:
        yield
    except json.JSONDecodeError as error:
        place = f"{path}:{error.lineno}:{error.colno}"
        raise TreegenError(f"{place}: the JSON is cut short or damaged: {error.msg}") from None
    except UnicodeDecodeError as error:
        raise TreegenError(f"{path}: byte {error.start} is not UTF-8 text") from None
    except LineError as error:
        raise TreegenError(f"{path}:{error.line}:1: {error.problem}") from None
    except TreegenError as error:
        raise TreegenError(f"{path}: {error}") from None


def _is_pickle(path: Path, content: bytes) -> bool:
    *_, last = suffixes = ["", *(suffix.lower() for suffix in path.suffixes)]
    suffix = suffixes[-2] if last in _PACKED_SUFFIXES else last
    return suffix in _PICKLE_SUFFIXES or content.startswith(_PICKLE_STARTS)


def _unpickled(content: bytes, is_trusted: bool) -> Any:
    if not is_trusted:
        raise TreegenError(
            "this is a pickle, and opening one can run any code. If you trust it, pass "
            "--trust-pickle, or trust_pickle=True to treegen.load"
        )
    # joblib reads plain pickles too, and is there wherever scikit-learn is.
    reader = import_module("joblib" if find_spec("joblib") else "pickle")
    try:
        return reader.load(io.BytesIO(content))
    except ModuleNotFoundError as error:
        raise TreegenError(f"the pickle needs {error.name!r}, which is not installed") from None
    except Exception as error:  # a pickle can raise anything
        raise TreegenError(
            f"the pickle is damaged, or needs other code or versions than are installed: {error!r}"
        ) from None


def _import(path: Path, content: bytes, sample: Sample | None, *, every_round: bool) -> Imported:
    if not content:
        raise TreegenError("the file is empty")
    if content.startswith(b"CBM1"):  # CatBoost writes it by default, whatever the suffix
        return import_object(catboost.load_binary(path), sample)
    if path.suffix.lower() == ".onnx":
        from treegen.importers.onnx import import_onnx

        return Imported(import_onnx(content, sample), ())
    content = content.removeprefix(codecs.BOM_UTF8)
    if looks_like_lightgbm(content):
        return lightgbm.import_text(content.decode(), sample)
    if looks_like_ubjson(content):
        return _import_document(parse_ubjson(content), sample, every_round)
    is_binary = content.startswith(b"binf") or b"\0gbtree" in content[:300]
    if not is_binary and (path.suffix.lower() == ".json" or content.lstrip().startswith(b"{")):
        return _import_document(_parse_json(content), sample, every_round)
    raise TreegenError(_what_it_is_instead(path, content))


def _parse_json(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (json.JSONDecodeError, UnicodeDecodeError):
        raise
    except (RecursionError, ValueError):
        raise TreegenError("the JSON is nested too deeply, or has an endless number") from None


def _import_document(parsed: Any, sample: Sample | None, every_round: bool) -> Imported:
    first = parsed[0] if isinstance(parsed, list) and parsed else parsed
    document = Section(first if isinstance(first, dict) else {})
    if "learner" in document:
        return xgboost.import_document(document, sample, every_round=every_round)
    if "features_info" in document:
        return catboost.import_document(document, sample)
    if "nodeid" in document:
        raise TreegenError(_DUMP_OF_XGBOOST)
    if "tree_info" in document:
        raise TreegenError(
            "this is LightGBM's dump_model, which alters some thresholds: "
            "save the model with booster.save_model('model.txt')"
        )
    raise TreegenError("this JSON is not a model that XGBoost or CatBoost saved")


def _what_it_is_instead(path: Path, content: bytes) -> str:
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]}
    if suffixes & _TABLE_SUFFIXES:
        return "this is a table, where a model is expected. `treegen train` makes a model from it"
    if content.startswith(b"booster[0]"):
        return _DUMP_OF_XGBOOST
    if content.startswith(b"binf") or b"gbtree" in content[:300]:
        return (
            "XGBoost's old binary format is not supported: "
            "load it in XGBoost 2.1 (pip install xgboost==2.1.4), since later versions may not "
            "read it, and call booster.save_model('model.json')"
        )
    return (
        "this is not a model that treegen reads: a .tree or .onnx file (by that suffix), "
        "XGBoost's JSON or UBJSON, LightGBM's text, or CatBoost's JSON or binary file"
    )
