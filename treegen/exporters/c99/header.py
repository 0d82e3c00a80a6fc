"""The `.h` target."""

import math
from typing import Any

import numpy as np

from treegen.errors import TreegenError
from treegen.exporters.c99.costs import Costs, costs_of, fits_avr
from treegen.exporters.c99.leaves import COUNT_UNIT, Counts
from treegen.exporters.c99.names import constant_groups
from treegen.exporters.c99.plan import Plan, choose_scoring, make_plan
from treegen.exporters.c99.points import reach_of
from treegen.exporters.c99.tables import Tables, make_tables
from treegen.exporters.c_syntax import comment_text, number_literal, string_literal
from treegen.exporters.identifiers import make_identifiers
from treegen.exporters.input_types import find_input_type
from treegen.exporters.rendering import render_template
from treegen.exporters.target import Rendered
from treegen.ir import Model
from treegen.ir.output import link_of
from treegen.lower.notation import label_text, name_text

_FLOAT32 = np.finfo(np.float32)


def render(
    model: Model, *, name: str = "model", input_type: str | None = None, scores: str | None = None
) -> Rendered:
    if scores not in (None, "float64", "int"):
        raise TreegenError(f"a C header adds its scores as float64 or int, not as {scores!r}")
    inputs = find_input_type(model, input_type)
    [prefix] = make_identifiers([name], fallback="model")
    plan = make_plan(model, inputs, choose_scoring(model, lossy=scores == "int"))
    tables = make_tables(plan, prefix)
    costs = costs_of(plan, tables)
    text = render_template(
        "c99/header.h.j2",
        p=prefix,
        P=prefix.upper(),
        model=model,
        inputs=inputs,
        tables=tables,
        costs=costs,
        index=tables.index_type,
        read={name: lookup.item for name, lookup in tables.lookups.items()},
        **_interface_values(model, prefix),
        **_test_values(plan),
        **_scoring_values(plan),
        **_platform_values(plan, tables),
    )
    return Rendered(text.encode(), _notes(plan, costs))


def _notes(plan: Plan, costs: Costs) -> tuple[str, ...]:
    notes = [
        f"predict: {costs.table_bytes:,} bytes of tables, about {costs.stack_bytes:,} bytes of "
        f"stack, at most {costs.comparisons:,} comparisons"
    ]
    notes += plan.inputs.notes_on(plan.model)
    if bounds := plan.scoring.bounds:
        outputs = "values" if plan.model.classes is None else "probabilities"
        notes.append(
            f"integer scores are lossy: raw scores are within {bounds.raw:g} of the model's, "
            f"and {outputs} within {bounds.outputs:g}"
        )
        if plan.model.classes is not None:
            notes.append(
                "the labels are still exact"
                if plan.scoring.exact_labels
                else f"a label can change only where it leads by {2 * bounds.raw:g} or less"
            )
    return tuple(notes)


def _interface_values(model: Model, prefix: str) -> dict[str, Any]:
    names = [each if isinstance(each, str) else label_text(each) for each in model.classes or ()]
    return {
        "target": comment_text(", ".join(map(name_text, model.targets))),
        "groups": constant_groups(model, prefix.upper()),
        "class_names": list(map(string_literal, names)),
        "class_name_size": 1 + max((len(name.encode()) for name in names), default=0),
        "has_categories": any(feature.categories for feature in model.features),
    }


def _test_values(plan: Plan) -> dict[str, Any]:
    tests = plan.tests
    return {
        "tests": tests,
        "float_bits": {"float32": 32, "float64": 64, None: 0}[plan.inputs.precision],
        # Without these, the bits of any number already compare with a threshold's as it does.
        "orders_negatives": bool(tests.sets) or any(each < 0 for each in tests.thresholds),
        "has_infinity": any(map(math.isinf, tests.thresholds)),
    }


def _scoring_values(plan: Plan) -> dict[str, Any]:
    model, scoring = plan.model, plan.scoring
    link = link_of(model.output)
    values: dict[str, Any] = {
        "method": scoring.method,
        "bounds": scoring.bounds,
        "exact_labels": scoring.exact_labels,
        "counts": scoring.leaves if isinstance(scoring.leaves, Counts) else None,
        "count_unit": COUNT_UNIT,
        "scale": None if link.scale == 1 else number_literal(link.scale),
        "cutoff": None if link.cutoff is None else "{} {!r}".format(*_cutoff_test(link.cutoff)),
    }
    if points := scoring.points:
        values["point"] = number_literal(points.worth)
        values["points_cutoff"] = points.cutoff
        if scoring.method == "lead":
            values["first_lead"] = int(np.dot(points.signs, points.base)) - (points.cutoff or 0)
    return values


def _cutoff_test(cutoff: float) -> tuple[str, float]:
    """The double below zero, with which a model says `>= 0`, does not exist on an AVR."""
    return (">=", 0.0) if cutoff == -math.ulp(0) else (">", float(cutoff))


def _platform_values(plan: Plan, tables: Tables) -> dict[str, Any]:
    model = plan.model
    link = link_of(model.output)
    literals = [
        model.base,
        [link.scale, _cutoff_test(link.cutoff or 0)[1], reach_of(model) * link.scale],
    ]
    sizes = np.abs(np.concatenate([*literals, *(t.leaves.scores.ravel() for t in model.trees)]))
    arrays = tables.arrays(*tables.lookups)
    return {
        "fits_avr": fits_avr(tables, with_apply=False),
        "apply_fits_avr": fits_avr(tables, with_apply=True),
        "fits_float": ((sizes == 0) | (sizes >= _FLOAT32.smallest_subnormal)).all()
        and sizes.max() <= _FLOAT32.max,
        "reads_doubles": any(array.c_type == "double" for array in arrays),
        "needs_exp": link.name in ("sigmoid", "softmax", "exp", "softplus"),
    }
