"""What generated code and `show` say about a model at the top, as lines of visible text."""

from collections.abc import Sequence

from treegen.ir import Feature, Formula, Label, Model
from treegen.lower.leaf_text import rounded_text
from treegen.lower.notation import label_text, name_text

_SHOWN_LABELS = 12
_WIDEST_PADDED_NAME = 28


def headline(model: Model) -> str:
    trees = "A decision tree" if len(model.trees) == 1 else f"{len(model.trees):,} decision trees"
    leaves = sum(len(tree.leaves) for tree in model.trees)
    targets = ", ".join(map(name_text, model.targets))
    return f"{trees} for {targets}, with {leaves:,} {'leaf' if leaves == 1 else 'leaves'}"


def combination(model: Model) -> str:
    """How the trees' answers make the model's."""
    result, link = "Value" if model.classes is None else "Probability", model.output
    if isinstance(link, Formula):
        sums = "the sum" if len(model.sums) == 1 else f"{len(model.sums):,} sums"
        return f"{result}: a formula over {sums} of the trees"
    steps = ["the mean of the trees" if model.is_average else "the sum of the trees"]
    if any(model.base):
        steps.append("plus " + ", ".join(map(rounded_text, model.base)))
    if link.scale != 1:
        steps.append(f"times {rounded_text(link.scale)}")
    if link.name != "identity":
        steps.append(f"through {link.name}")
    if model.classes is not None and link.cutoff is not None:
        steps.append(f"for {label_text(model.classes[1])}")
    return f"{result}: {', '.join(steps)}"


def declarations(model: Model) -> list[str]:
    names = [name_text(feature.name) for feature in model.features]
    digits = len(str(len(names) - 1))
    width = min(max(map(len, names)), _WIDEST_PADDED_NAME)
    lines = ["Features, in order:"]
    for number, (name, feature) in enumerate(zip(names, model.features, strict=True)):
        lines.append(f"  {number:>{digits}}  {name:<{width}}  {_values_of(feature)}")
    if model.classes is not None:
        lines.append(f"Classes, in order: {_listed(model.classes)}")
    if model.class_factors:
        lines.append("Counts and probabilities are weighted by class.")
    return lines


def _values_of(feature: Feature) -> str:
    if feature.categories == ():
        return "any value: no test reads it"
    return "a number" if feature.categories is None else _listed(feature.categories)


def _listed(labels: Sequence[Label]) -> str:
    shown = ", ".join(map(label_text, labels[:_SHOWN_LABELS]))
    more = len(labels) - _SHOWN_LABELS
    return f"{shown} and {more:,} more" if more > 0 else shown
