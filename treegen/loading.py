"""Opening a model file of any kind."""

from pathlib import Path

from treegen.dsl.source import is_text_format
from treegen.files import PathLike
from treegen.ir import Model


def load(path: PathLike) -> Model:
    """Read a `.tree` or ONNX file, or a model saved by XGBoost, LightGBM or CatBoost."""
    if is_text_format(path):
        from treegen.dsl.reader import read_model

        return read_model(path)
    from treegen.importers.saved import load_saved

    return load_saved(Path(path))


def as_model(model: Model | PathLike) -> Model:
    return model if isinstance(model, Model) else load(model)
