"""Opening a model file of any kind."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from treegen.dsl.source import Source, is_text_format
from treegen.errors import TreegenError
from treegen.files import PathLike
from treegen.ir import Label, Model

if TYPE_CHECKING:
    from treegen.dsl.reader import Document


@dataclass(frozen=True)
class ForeignFile(os.PathLike[str]):
    """The path of another library's file, which takes what `load` needs wherever it goes."""

    path: PathLike
    n_rounds: int | Literal["best"] | None = None
    classes: Iterable[Label] | None = None
    data: Any = None
    trust_pickle: bool = False
    reading: Mapping[str, Any] = field(default_factory=dict)  # how to read `data`

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    __str__ = __fspath__

    def load(self) -> Model:
        from treegen.importers.sample import Sample
        from treegen.importers.saved import load_saved

        path = Path(self.path)
        sample = None if self.data is None else Sample(self.data, self.reading)
        return load_saved(path, self.n_rounds, self.classes, sample, trust_pickle=self.trust_pickle)


def load(
    path: PathLike,
    n_rounds: int | Literal["best"] | None = None,
    classes: Iterable[Label] | None = None,
    data: Any = None,
    trust_pickle: bool = False,
) -> Model:
    """Read a `.tree` or ONNX file, or a model saved by XGBoost, LightGBM or CatBoost.

    `n_rounds` keeps a booster's first rounds, or with "best" those that early stopping chose.
    `classes` are the labels that the file knows only as 0, 1 and so on. `data`, a frame or a
    table's path, names the categories that the file holds only as hashes or codes.
    A pickle opens only with `trust_pickle`, because opening one can run any code.
    """
    if isinstance(path, ForeignFile):
        return path.load()
    if not is_text_format(path):
        return ForeignFile(path, n_rounds, classes, data, trust_pickle).load()
    if n_rounds is not None or classes is not None:
        flag = "--classes" if n_rounds is None else "--n-rounds"
        raise TreegenError(f"{path}: {flag} is for other libraries' files. Edit the text instead")
    from treegen.dsl.reader import read_model

    return read_model(path)


def as_model(model: Model | PathLike) -> Model:
    return model if isinstance(model, Model) else load(model)


def model_and_document(model: Model | PathLike) -> tuple[Model, "Document | None"]:
    """For a tool that points at lines where there are any."""
    if isinstance(model, Model) or not is_text_format(model):
        return as_model(model), None
    from treegen.dsl.reader import read_document

    document = read_document(Source.of_file(model))
    return document.model, document


def model_as_spelt(model: Model | PathLike) -> Model:
    """If it is written as text again, its tests read as they did in its file."""
    loaded, document = model_and_document(model)
    if document is None:
        return loaded
    from treegen.dsl.spellings import spellings_in

    return replace(loaded, spellings=spellings_in(document))
