"""Opening a model that another library saved. Its content tells the kind; ONNX goes by suffix."""

import codecs
import json
from pathlib import Path
from typing import Any

from treegen.errors import TreegenError
from treegen.files import read_model_file
from treegen.importers.catboost import models as catboost
from treegen.importers.documents import Section
from treegen.importers.lightgbm import models as lightgbm
from treegen.importers.lightgbm.text import LineError, looks_like_lightgbm
from treegen.importers.xgboost import models as xgboost
from treegen.importers.xgboost.ubjson import looks_like_ubjson, parse_ubjson
from treegen.ir import Model

_PICKLE_SUFFIXES = {".pkl", ".pickle", ".joblib"}
_PICKLE_STARTS = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))
_TABLE_SUFFIXES = {".csv", ".tsv", ".data", ".arff", ".xlsx", ".parquet"}
_DUMP_OF_XGBOOST = (
    "this is XGBoost's dump_model, which lacks the base score and the objective: "
    "save the model with booster.save_model('model.json')"
)


def load_saved(path: Path) -> Model:
    content = read_model_file(path)
    try:
        return _import(path, content)
    except json.JSONDecodeError as error:
        place = f"{path}:{error.lineno}:{error.colno}"
        raise TreegenError(f"{place}: the JSON is cut short or damaged: {error.msg}") from None
    except UnicodeDecodeError as error:
        raise TreegenError(f"{path}: byte {error.start} is not UTF-8 text") from None
    except LineError as error:
        raise TreegenError(f"{path}:{error.line}:1: {error.problem}") from None
    except TreegenError as error:
        raise TreegenError(f"{path}: {error}") from None


def _import(path: Path, content: bytes) -> Model:
    if not content:
        raise TreegenError("the file is empty")
    if path.suffix.lower() == ".onnx":
        from treegen.importers.onnx import import_onnx

        return import_onnx(content)
    content = content.removeprefix(codecs.BOM_UTF8)
    if looks_like_lightgbm(content):
        return lightgbm.import_text(content.decode()).model
    if looks_like_ubjson(content):
        return _import_document(parse_ubjson(content))
    if path.suffix.lower() == ".json" or content.lstrip().startswith(b"{"):
        return _import_document(_parse_json(content))
    raise TreegenError(_what_it_is_instead(path, content))


def _parse_json(content: bytes) -> Any:
    try:
        return json.loads(content)
    except (json.JSONDecodeError, UnicodeDecodeError):
        raise
    except (RecursionError, ValueError):
        raise TreegenError("the JSON is nested too deeply, or has an endless number") from None


def _import_document(parsed: Any) -> Model:
    first = parsed[0] if isinstance(parsed, list) and parsed else parsed
    document = Section(first if isinstance(first, dict) else {})
    if "learner" in document:
        return xgboost.import_document(document).model
    if "features_info" in document:
        return catboost.import_document(document).model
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
    if suffixes & _PICKLE_SUFFIXES or content.startswith(_PICKLE_STARTS):
        return (
            "treegen does not open pickles, because opening one can run any code. "
            "If you trust this one, convert it in Python:\n"
            "    import joblib, treegen\n"
            f"    treegen.export(treegen.convert(joblib.load({str(path)!r})), 'model.tree')"
        )
    if suffixes & _TABLE_SUFFIXES:
        return "this is a table, where a model is expected. `treegen train` makes a model from it"
    if content.startswith(b"CBM1"):
        return (
            "CatBoost's binary format is not supported: "
            "save the model with model.save_model('model.json', format='json')"
        )
    if content.startswith(b"booster[0]"):
        return _DUMP_OF_XGBOOST
    if content.startswith(b"binf") or b"gbtree" in content[:300]:
        return (
            "XGBoost's old binary format is not supported: "
            "load it in XGBoost and call booster.save_model('model.json')"
        )
    return (
        "this is not a model that treegen reads: a .tree or .onnx file (by that suffix), "
        "XGBoost's JSON or UBJSON, LightGBM's text, or CatBoost's JSON"
    )
