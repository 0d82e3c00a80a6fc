"""Predictions -> CSV in which users' text stays text when a spreadsheet opens it."""

import re
from collections.abc import Iterable, Sequence

from treegen.ir import Label, Model, evaluate
from treegen.ir.floats import Floats

# A spreadsheet runs what starts with one of = @ + -. After a sign, though, a number, a telephone
# number or plain words can name no cell and call no function, so they stay as they are.
_HARMLESS = r"[0-9.,]+[eE][-+]?[0-9]+|[0-9.,() -]*|[A-Za-z ]+"
_FORMULA = re.compile(rf"[\t\r]|\s*(?:[=@]|[-+](?!(?:{_HARMLESS})\Z))")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def _cell(text: str) -> str:
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _visible_cell(text: str) -> str:
    return _cell("".join(char if char.isprintable() else repr(char)[1:-1] for char in text))


class PredictionWriter:
    """The prediction, then each class's probability if wanted, then the carried columns."""

    def __init__(self, model: Model, *, proba: bool, for_terminal: bool) -> None:
        self._model, self._proba = model, proba
        self._spell = _visible_cell if for_terminal else _cell
        self._labels = [self._spell(_label_text(label)) for label in model.classes or ()]

    def header(self, carried: Iterable[str]) -> str:
        model = self._model
        names = ["prediction"] if len(model.targets) == 1 else list(model.targets)
        if self._proba:
            names += [f"probability_{_label_text(label)}" for label in model.classes or ()]
        return ",".join(map(self._spell, [*names, *carried])) + "\n"

    def lines(self, raw: Floats, carried: Iterable[Sequence[str]]) -> str:
        model = self._model
        columns: list[Iterable[str]] = []
        if model.classes is not None:
            positions = evaluate.class_positions(model, raw).tolist()
            columns.append(map(self._labels.__getitem__, positions))
        if model.classes is None or self._proba:
            columns += [map(repr, values) for values in evaluate.outputs(model, raw).T.tolist()]
        columns += [map(self._spell, texts) for texts in carried]
        return "\n".join(map(",".join, zip(*columns, strict=True))) + "\n"


def _label_text(label: Label) -> str:
    return label if isinstance(label, str) else str(label).lower()
