"""The firmware header: freestanding C99 with the trees packed into a stream of bits.

graph           the trees as one graph of simple tests, with equal parts merged
packing         a graph as a stream of bits
leaves          what the leaves add to the scores, each distinct leaf once
points          fixed-point scores, and whether those give the model's labels
plan            which of all these a model's header uses
tables, arrays  a plan as C arrays; `listing` and `names` make them readable
lets            derived columns; `arithmetic` prints their expressions, and a formula's
header, costs   the text, and what it says of itself
changes         the labels that a header changes on a user's rows
"""

from treegen.exporters.target import NAME, Option, Target, deferred

_INPUT_TYPE = Option(
    "input_type",
    "The type of a row's elements.  [default: the model's precision]",
    choices=("float32", "float64", "int8", "uint8", "int16", "uint16", "int32"),
)
_SCORES = Option(
    "scores", "int adds fixed-point scores, within a stated bound.", choices=("float64", "int")
)

TARGETS = (
    Target(
        ".h",
        deferred("c99.header:render"),
        deferred("c99.runner:run"),
        (NAME, _INPUT_TYPE, _SCORES),
        forms={"C99": {}},
        omits_zeros=True,
        notes_on_rows=deferred("c99.changes:notes_on_rows"),
    ),
)
