"""Model -> `.tree` text, from which the reader makes an equal model."""

import io
import math
from collections.abc import Iterator, Sequence

from treegen.dsl.comments import DEFAULT_MARK
from treegen.dsl.ending import COUNT_KEY, END_MARK, with_count
from treegen.dsl.header_text import amounts_text, header_sections, score_texts, scores_text
from treegen.dsl.syntax import INDENT
from treegen.ir import Formula, Leaves, Model, Tree
from treegen.ir.comments import END_OF_FILE, NO_COMMENT, Comment
from treegen.ir.costs import cheapest
from treegen.ir.floats import Floats, format_number
from treegen.limits import MAX_MODEL_FILE_BYTES, MAX_STATEMENT_CHARACTERS, check_limit
from treegen.lower.multiway import evident_defaults
from treegen.lower.notation import condition_text, output_texts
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
    for number, requirement in enumerate(model.requirements):
        comments["require", str(number)] = requirement.comment
    comments[COUNT_KEY] = with_count(comments.get(COUNT_KEY, NO_COMMENT), len(model.trees))
    last_lines = comments.pop(END_OF_FILE, NO_COMMENT).lines
    for number, section in enumerate(header_sections(model)):
        yield from [""] * (number > 0)
        for key, statement in section:
            spelt = model.spellings.get(statement, statement)
            yield from _commented(spelt, comments.pop(key, NO_COMMENT))
    if comments:  # of statements that only repeated a default
        yield from ["", *(line for comment in comments.values() for line in comment.lines)]
    for tree, start in zip(model.trees, _tree_starts(model, outputs), strict=True):
        yield ""
        yield from _commented(start, tree.heading)
        yield from _tree_lines(model, tree, outputs)
    yield from ["", *last_lines, END_MARK]


def _commented(statement: str, comment: Comment, indent: str = "") -> Iterator[str]:
    own = f"{statement}  {comment.beside}" if comment.beside else statement
    return (indent + line for line in (*comment.above, own, *comment.below))


def _tree_starts(model: Model, outputs: Sequence[str]) -> Iterator[str]:
    output = model.output
    scores = score_texts(model, output) if isinstance(output, Formula) else []
    for tree in model.trees:
        adds_to_one = tree.leaves.width == 1 and tree.leaves.class_weights is None
        if isinstance(output, Formula):
            yield f"tree for {scores[tree.first_score][adds_to_one]}:"
        elif adds_to_one and output.cutoff is None and (model.classes or model.n_scores > 1):
            yield f"tree for {outputs[tree.first_score]}:"
        else:
            yield "tree:"


def _tree_lines(model: Model, tree: Tree, outputs: Sequence[str]) -> Iterator[str]:
    marked = tree.defaults and tree.defaults - evident_defaults(model.columns, tree, tree.defaults)
    leaves = leaf_texts(tree.leaves, outputs, model.cost_matrix)
    for keyword, indent, node in outline(tree):
        if keyword == "return":
            statement = f"return {next(leaves)}" + f"  {DEFAULT_MARK}" * (node in marked)
        elif keyword == "else":
            statement = "else:"
        else:
            condition = condition_text(model, tree.condition(node))
            statement = f"{keyword} {model.spellings.get(condition, condition)}:"
        if node in tree.comments and keyword != "else":
            yield from _commented(statement, tree.comments[node], INDENT * (indent + 1))
        else:
            yield INDENT * (indent + 1) + statement


def leaf_texts(
    leaves: Leaves, outputs: Sequence[str], costs: Floats | None = None
) -> Iterator[str]:
    """What follows `return` in each leaf. `costs` is the model's `cost_matrix`."""
    labels = [] if leaves.class_weights is None else cheapest(leaves.scores, costs).tolist()
    for leaf, (scores, weight) in enumerate(zip(leaves.scores, leaves.weights, strict=True)):
        is_stated = not math.isnan(weight)
        if leaves.class_weights is None:
            text = scores_text(outputs, scores.tolist())
            yield f"{text} weight {format_number(weight)}" if is_stated else text
        elif is_stated:
            weights = leaves.class_weights[leaf]
            present = ((outputs[each], weights[each]) for each in weights.nonzero()[0])
            yield f"{outputs[labels[leaf]]} {amounts_text(present)}"
        else:
            yield outputs[labels[leaf]]
