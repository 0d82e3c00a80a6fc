"""Class weights and costs, as users give them and as reports word them."""

from collections.abc import Mapping
from typing import Any

from treegen.errors import TreegenError
from treegen.ir import Label, Model
from treegen.ir.costs import Costs, checked_costs
from treegen.lower.notation import label_text, name_text


def costs_text(costs: Costs) -> str:
    return ", ".join(
        f"{label_text(truth)} as {label_text(said)} {cost:.6g}"
        for (truth, said), cost in costs.items()
    )


def find_class(classes: tuple[Label, ...], label: Any) -> int | None:
    """The command line can only spell a label, so its spelling will do."""
    for position, known in enumerate(classes):
        spelling = str(label).capitalize() if isinstance(known, bool) else str(label)
        if known == label or str(known) == spelling:
            return position
    return None


def costs_among(given: Any, classes: tuple[Label, ...] | None) -> Costs:
    """A user's costs, by the classes that they spell. A key may also be `TRUTH:PREDICTED`."""
    if classes is None:
        raise TreegenError("costs need classes, and this is a regression")
    if not isinstance(given, Mapping):
        raise TreegenError(f"costs must map (truth, predicted) to a number, not {given!r}")
    return checked_costs({_pair(key, classes): cost for key, cost in given.items()}, classes)


def _pair(key: Any, classes: tuple[Label, ...]) -> tuple[Label, Label]:
    readings = [key] if isinstance(key, tuple) and len(key) == 2 else []
    if isinstance(key, str):  # a label may hold a colon itself
        readings = [(key[:at], key[at + 1 :]) for at, mark in enumerate(key) if mark == ":"]
    found = [[find_class(classes, label) for label in reading] for reading in readings]
    pairs = [(classes[a], classes[b]) for a, b in found if a is not None and b is not None]
    if len(pairs) != 1:
        listed = ", ".join(map(label_text, classes[:10])) + ", ..." * (len(classes) > 10)
        raise TreegenError(
            f"costs: {key!r} is not one true and one predicted class. The classes are {listed}"
        )
    return pairs[0]


def weighting_note(model: Model) -> str:
    """For wherever the figures of a model are shown. It is empty if they are plain counts."""
    ways = [f"by the column {name_text(model.row_weight)}"] if model.row_weight else []
    if model.class_factors:
        pairs = zip(model.classes or (), model.class_factors, strict=True)
        factors = ", ".join(f"{label_text(label)} x {by:.6g}" for label, by in pairs if by != 1)
        ways.append(f"by class: {factors}")
    figures = "counts and means" if model.classes is None else "counts and probabilities"
    return f"{figures} are weighted {' and '.join(ways)}" if ways else ""
