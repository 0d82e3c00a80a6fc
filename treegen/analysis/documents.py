"""Opening a model for a tool that points at lines where there are any."""

from treegen.dsl.reader import Document, read_document
from treegen.dsl.source import Source, is_text_format
from treegen.files import PathLike
from treegen.ir import Model
from treegen.loading import as_model


def model_and_document(model: Model | PathLike) -> tuple[Model, Document | None]:
    if isinstance(model, Model) or not is_text_format(model):
        return as_model(model), None
    document = read_document(Source.of_file(model))
    return document.model, document
