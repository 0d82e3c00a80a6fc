"""Chooses the least machinery that gives a model's answers, and packs the trees for it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from treegen.errors import TreegenError
from treegen.exporters.c99.graph import (
    Tests,
    build_graph,
    check_categories,
    collect_tests,
    is_constant,
)
from treegen.exporters.c99.leaves import Counts, Distinct, distinct_leaves, find_counts
from treegen.exporters.c99.lets import column_type
from treegen.exporters.c99.packing import LeafCodes, Stream, pack
from treegen.exporters.c99.points import (
    FINE_BITS,
    Bounds,
    Points,
    error_bounds,
    exact_points,
    points_of_counts,
    round_to_points,
)
from treegen.exporters.input_types import InputType, find_input_type
from treegen.ir import Formula, Model
from treegen.ir.floats import Ints
from treegen.lower.leaf_text import leaf_classes
from treegen.lower.thresholds import Lowered, lower

# How `predict` finds its answer:
#   leaf     one tree, whose leaves hold the label
#   lead     two classes: one sum of points, proved to give the model's label
#   points   a sum of points for each score, either proved in the same way or lossy
#   counts   points first, and doubles only when the two best classes are too close to tell
#   doubles  the evaluator's own sums
Method = Literal["leaf", "lead", "points", "counts", "doubles"]

_WORTH_COUNTING = 32  # leaves; the shares of fewer are smaller than the code that reads counts


@dataclass(frozen=True)
class Scoring:
    method: Method
    leaves: Counts | Distinct
    points: Points | None
    exact_labels: bool
    bounds: Bounds | None  # of the scores, if they are lossy


@dataclass(frozen=True)
class Plan:
    """Each stream holds the same trees with other leaves, so a program links only what it calls."""

    model: Model
    inputs: InputType
    compared: InputType  # what the trees read: the inputs' type, unless there are lets
    scoring: Scoring
    tests: Tests
    streams: dict[str, Stream]  # by what the leaves hold; the first is the one for `predict`


def make_plan(model: Model, inputs: InputType, scoring: Scoring) -> Plan:
    check_categories(model, inputs)
    leaves = scoring.leaves
    values: dict[str, list[Ints]] = {}
    if scoring.method == "leaf":
        values["label"] = [np.array(leaf_classes(model, model.trees[0]), np.int32)]
    values["score"] = leaves.numbers
    values["leaf"] = [np.arange(len(tree.leaves), dtype=np.int32) for tree in model.trees]
    lowered = lower(model)
    compared = column_type(model, inputs)
    graphs = {name: build_graph(model, lowered, compared, each) for name, each in values.items()}
    answers = next(iter(values))
    if is_constant(graphs[answers], inputs, len(model.features)):
        _check_is_constant_anyway(model, inputs, lowered, values[answers])
    tests = collect_tests(list(graphs.values()), has_missing=compared.precision is not None)
    streams = {}
    for name, graph in graphs.items():
        if name == "score" and isinstance(leaves, Counts):
            codes = leaves.codes()
        else:
            codes = LeafCodes(1 + max(int(each.max()) for each in values[name]), {})
        streams[name] = pack(graph, tests, codes)
    return Plan(model, inputs, compared, scoring, tests, streams)


def _check_is_constant_anyway(
    model: Model, inputs: InputType, lowered: Lowered, leaf_values: list[Ints]
) -> None:
    exact = find_input_type(model)
    if not is_constant(build_graph(model, lowered, exact, leaf_values), exact, len(model.features)):
        reasons = "".join(f"{note}. " for note in inputs.notes_on(model))
        raise TreegenError(
            f"with {inputs.name} inputs the model would be constant: "
            f"{reasons or 'an integer cannot be missing. '}"
            f"Choose a wider input type, such as {exact.name}"
        )


def choose_scoring(model: Model, *, lossy: bool) -> Scoring:
    one_tree = model.classes is not None and len(model.trees) == 1
    scores = [tree.leaves.scores for tree in model.trees]
    first_scores = [tree.first_score for tree in model.trees]
    if isinstance(model.output, Formula):
        if lossy:
            raise TreegenError(
                "integer scores would save nothing, as this model's output is a formula that "
                "takes floating point: leave out --scores int"
            )
        distinct = distinct_leaves(scores, first_scores)
        return Scoring("leaf" if one_tree else "doubles", distinct, None, True, None)
    proved = None if one_tree or model.classes is None else exact_points(model, fine=lossy)
    is_small_tree = one_tree and len(model.trees[0].leaves) < _WORTH_COUNTING
    counts = None if proved or is_small_tree else find_counts(model)
    points = proved
    if counts:
        points = points_of_counts(model)
    elif lossy and not proved:
        points = round_to_points(model, FINE_BITS)

    method: Method
    if one_tree:
        method = "leaf"
    elif proved and model.n_outputs == 2:
        method = "lead"
    elif proved or lossy:
        method = "points"
    else:
        method = "counts" if counts else "doubles"
    return Scoring(
        method,
        counts or distinct_leaves(scores, first_scores),
        points,
        exact_labels=one_tree or proved is not None or not lossy,
        bounds=error_bounds(model, points) if lossy and points else None,
    )
