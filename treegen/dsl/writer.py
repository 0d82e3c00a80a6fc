"""Model -> `.tree` text, from which the reader makes an equal model."""

import io
import math
from collections.abc import Iterable, Iterator, Sequence

from treegen.dsl.syntax import FORMAT, INDENT
from treegen.ir import Label, Leaves, Model, Tree
from treegen.ir.floats import format_number
from treegen.ir.output import link_of
from treegen.limits import MAX_MODEL_FILE_BYTES, MAX_STATEMENT_CHARACTERS, check_limit
from treegen.lower.notation import condition_text, label_text, name_text
from treegen.lower.statements import outline


def write(model: Model) -> bytes:
    text = io.BytesIO()
    for line in _lines(model):
        text.write(f"{line}\n".encode())
        # Never write what the reader would refuse.
        check_limit(len(line) + 1, MAX_STATEMENT_CHARACTERS, "the characters in one statement")
        check_limit(text.tell(), MAX_MODEL_FILE_BYTES, "the size of the text in bytes")
    return text.getvalue()


def _lines(model: Model) -> Iterator[str]:
    outputs = output_texts(model.targets, model.classes)
    yield f"format {FORMAT}"
    yield f"precision {model.precision}"
    yield ""
    for feature in model.features:
        yield _declaration("feature", feature.name, feature.categories)
    for target in model.targets:
        yield _declaration("target", target, model.classes)
    if rules := list(_ensemble_rules(model, outputs)):
        yield from ["", *rules]
    for tree in model.trees:
        yield ""
        yield from _tree_lines(model, tree, outputs)


def _declaration(keyword: str, name: str, labels: Sequence[Label] | None) -> str:
    kind = "number" if labels is None else f"{{{', '.join(map(label_text, labels))}}}"
    return f"{keyword} {name_text(name)}: {kind}"


def _ensemble_rules(model: Model, outputs: Sequence[str]) -> Iterator[str]:
    if model.is_average or len(model.trees) > 1:
        yield f"combine {'mean' if model.is_average else 'sum'}"
    if any(model.base):
        yield f"base {_scores(outputs, model.base)}"
    link = link_of(model.output)
    if link.scale != 1:
        yield f"scale {format_number(link.scale)}"
    if link.name != "identity":
        yield f"link {link.name}"
    if link.cutoff is not None:
        yield f"cutoff {format_number(link.cutoff)}"


def _tree_lines(model: Model, tree: Tree, outputs: Sequence[str]) -> Iterator[str]:
    has_a_choice = link_of(model.output).cutoff is None and (
        model.classes is not None or model.n_scores > 1
    )
    adds_to_one = tree.leaves.width == 1 and tree.leaves.class_weights is None
    yield f"tree for {outputs[tree.first_score]}:" if has_a_choice and adds_to_one else "tree:"
    leaves = leaf_texts(tree.leaves, outputs)
    for keyword, indent, node in outline(tree):
        if keyword == "return":
            statement = f"return {next(leaves)}"
        elif keyword == "else":
            statement = "else:"
        else:
            statement = f"{keyword} {condition_text(model, tree.condition(node))}:"
        yield INDENT * (indent + 1) + statement


def output_texts(targets: Sequence[str], classes: Sequence[Label] | None) -> list[str]:
    """The classes, or the targets of a regression, as the text spells them."""
    return list(map(label_text, classes) if classes else map(name_text, targets))


def leaf_texts(leaves: Leaves, outputs: Sequence[str]) -> Iterator[str]:
    """What follows `return` in each leaf."""
    for leaf, (scores, weight) in enumerate(zip(leaves.scores, leaves.weights, strict=True)):
        is_stated = not math.isnan(weight)
        if leaves.class_weights is None:
            text = _scores(outputs, scores.tolist())
            yield f"{text} weight {format_number(weight)}" if is_stated else text
        elif is_stated:
            weights = leaves.class_weights[leaf]
            present = ((outputs[each], weights[each]) for each in weights.nonzero()[0])
            yield f"{outputs[scores.argmax()]} {_amounts(present)}"
        else:
            yield outputs[scores.argmax()]


def _scores(outputs: Sequence[str], scores: Sequence[float]) -> str:
    if len(scores) == 1:
        return format_number(scores[0])
    return _amounts(zip(outputs, scores, strict=True))


def _amounts(amounts: Iterable[tuple[str, float]]) -> str:
    return "{" + ", ".join(f"{key}: {format_number(amount)}" for key, amount in amounts) + "}"
