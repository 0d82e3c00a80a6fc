"""Opening a model file of any kind."""

from pathlib import Path
from typing import TYPE_CHECKING

from treegen.dsl.source import Source, is_text_format
from treegen.files import PathLike
from treegen.ir import Model

if TYPE_CHECKING:
    from treegen.dsl.reader import Document


def load(path: PathLike) -> Model:
    """Read a `.tree` or ONNX file, or a model saved by XGBoost, LightGBM or CatBoost."""
    if is_text_format(path):
        from treegen.dsl.reader import read_model

        return read_model(path)
    from treegen.importers.saved import load_saved

    return load_saved(Path(path))


def as_model(model: Model | PathLike) -> Model:
    return model if isinstance(model, Model) else load(model)


def model_and_document(model: Model | PathLike) -> tuple[Model, "Document | None"]:
    """For a tool that points at lines where there are any."""
    if isinstance(model, Model) or not is_text_format(model):
        return as_model(model), None
    from treegen.dsl.reader import read_document

    document = read_document(Source.of_file(model))
    return document.model, document
