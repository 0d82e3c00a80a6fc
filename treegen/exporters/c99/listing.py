"""A stream's bytes with each record spelled out beside them, for whoever reviews the header."""

from collections.abc import Callable

from treegen.exporters.c99.arrays import byte_literal, wrapped
from treegen.exporters.c99.graph import Split
from treegen.exporters.c99.leaves import Counts
from treegen.exporters.c99.packing import Record, Stream
from treegen.exporters.c99.plan import Plan
from treegen.exporters.c_syntax import comment_text
from treegen.ir import Formula, Member
from treegen.ir.floats import format_number
from treegen.lower.notation import condition_text, name_text, output_texts

MAX_LISTED_RECORDS = 5000  # nobody reads more
_BYTES_WIDTH = len("0x00, ") * 5
_MAX_INDENT = 20
_LONGEST_COMMENT = 200


def listed_lines(plan: Plan, stream: Stream, content: bytes) -> list[str]:
    """A line for each record, with the bytes that start in it. `content` may end in padding."""
    leaf_text = _leaf_writer(plan)
    trees_at: dict[int, list[str]] = {}
    for tree, root in enumerate(stream.roots):
        trees_at.setdefault(root, []).append(str(tree))
    lines = []
    starts = [-(-position // 8) for position in stream.positions]
    for number, record in enumerate(stream.records):
        position = stream.positions[number]
        if position in trees_at and len(stream.roots) > 1:
            lines.append(f"/* tree {_shortened(', '.join(trees_at[position]))} */")
        indent = "  " * min(record.nesting, _MAX_INDENT)
        text = comment_text(_shortened(_record_text(plan, stream, record, leaf_text)))
        first, *rest = wrapped(map(byte_literal, content[starts[number] : starts[number + 1]]))
        lines += [f"{first:{_BYTES_WIDTH}}/* {position:5}  {indent}{text} */", *rest]
    return [*lines, *wrapped(map(byte_literal, content[starts[-1] :]))]


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_COMMENT else text[:_LONGEST_COMMENT] + "..."


def _record_text(
    plan: Plan, stream: Stream, record: Record, leaf_text: Callable[[int], str]
) -> str:
    node = stream.graph.nodes[record.node]
    if record.is_jump:
        return f"as at {stream.positions[record.target]}"
    if isinstance(node, Split):
        return f"if {_test_text(plan, node, inverted=record.inverted)}:"
    return leaf_text(node)


def _test_text(plan: Plan, split: Split, *, inverted: bool) -> str:
    feature = plan.model.columns[split.feature]
    if isinstance(split.operand, tuple):
        members = tuple(sorted(feature.positions(split.operand).tolist()))
        return condition_text(plan.model, Member(split.feature, members, negated=inverted))
    number = format_number(split.operand, plan.compared.precision or "float64")
    return f"{name_text(feature.name)} {'>' if inverted else '<='} {number}"


def _leaf_writer(plan: Plan) -> Callable[[int], str]:
    model, leaves = plan.model, plan.scoring.leaves
    names = output_texts(model.targets, model.classes)
    if isinstance(model.output, Formula) and plan.scoring.method != "leaf":
        names = [f"score {score}" for score in range(model.n_scores)]

    def write(value: int) -> str:
        if plan.scoring.method == "leaf":
            return f"return {names[value]}"
        if isinstance(leaves, Counts):
            amounts = sorted(leaves.mixed.get(value, [(value, 1)]))
            return "share " + ", ".join(f"{names[score]}: {count}" for score, count in amounts)
        entries = leaves.leaves[value]
        if model.n_scores == 1:
            return f"add {format_number(entries[0][1])}"
        return "add " + ", ".join(f"{names[at]}: {format_number(each)}" for at, each in entries)

    return write
