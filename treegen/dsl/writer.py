"""Model -> `.tree` text, from which the reader makes an equal model."""

import io
import math
from collections.abc import Iterable, Iterator, Sequence

from treegen.dsl.comments import DEFAULT_MARK
from treegen.dsl.syntax import INDENT
from treegen.ir import Label, Leaves, Model, Tree
from treegen.ir.comments import END_OF_FILE, NO_COMMENT, Comment, HeaderKey
from treegen.ir.floats import format_number
from treegen.ir.output import link_of
from treegen.limits import MAX_MODEL_FILE_BYTES, MAX_STATEMENT_CHARACTERS, check_limit
from treegen.lower.multiway import evident_defaults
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
    comments = dict(model.comments)
    last_lines = comments.pop(END_OF_FILE, NO_COMMENT).lines
    for number, section in enumerate(filter(None, _header(model, outputs))):
        yield from [""] * (number > 0)
        for key, statement in section:
            yield from _commented(statement, comments.pop(key, NO_COMMENT))
    if comments:  # of statements that only repeated a default
        yield from ["", *(line for comment in comments.values() for line in comment.lines)]
    for tree in model.trees:
        yield ""
        yield from _tree_lines(model, tree, outputs)
    if last_lines:
        yield from ["", *last_lines]


def _commented(statement: str, comment: Comment, indent: str = "") -> Iterator[str]:
    own = f"{statement}  {comment.beside}" if comment.beside else statement
    return (indent + line for line in (*comment.above, own, *comment.below))


def _header(model: Model, outputs: Sequence[str]) -> list[list[tuple[HeaderKey, str]]]:
    """The statements above the trees, in sections."""
    columns = [
        (("feature", each.name), _declaration("feature", each.name, each.categories))
        for each in model.features
    ]
    columns += [
        (("target", name), _declaration("target", name, model.classes)) for name in model.targets
    ]
    if model.class_factors:
        factors = _amounts(zip(outputs, model.class_factors, strict=True))
        columns += _settings([f"class_weight {factors}"])
    preamble = [f"format {2 if model.class_factors else 1}", f"precision {model.precision}"]
    return [_settings(preamble), columns, _settings(_ensemble_rules(model, outputs))]


def _settings(statements: Iterable[str]) -> list[tuple[HeaderKey, str]]:
    return [((statement.partition(" ")[0], ""), statement) for statement in statements]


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
    start = f"tree for {outputs[tree.first_score]}:" if has_a_choice and adds_to_one else "tree:"
    yield from _commented(start, tree.heading)
    marked = tree.defaults and tree.defaults - evident_defaults(model.columns, tree, tree.defaults)
    leaves = leaf_texts(tree.leaves, outputs)
    for keyword, indent, node in outline(tree):
        if keyword == "return":
            statement = f"return {next(leaves)}" + f"  {DEFAULT_MARK}" * (node in marked)
        elif keyword == "else":
            statement = "else:"
        else:
            statement = f"{keyword} {condition_text(model, tree.condition(node))}:"
        if node in tree.comments and keyword != "else":
            yield from _commented(statement, tree.comments[node], INDENT * (indent + 1))
        else:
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
