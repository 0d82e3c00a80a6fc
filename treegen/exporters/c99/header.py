"""The `.h` target."""

import math
from typing import Any

import numpy as np

from treegen.errors import TreegenError
from treegen.exporters.c99.arithmetic import Arithmetic
from treegen.exporters.c99.arrays import Flash
from treegen.exporters.c99.costs import Costs, costs_of, fits_avr, flash_text
from treegen.exporters.c99.leaves import COUNT_UNIT, Counts
from treegen.exporters.c99.lets import Lets
from treegen.exporters.c99.names import constant_groups
from treegen.exporters.c99.plan import Plan, choose_scoring, make_plan
from treegen.exporters.c99.points import reach_of
from treegen.exporters.c99.tables import Tables, make_tables
from treegen.exporters.c_syntax import comment_text, number_literal, string_literal
from treegen.exporters.identifiers import make_identifiers
from treegen.exporters.input_types import find_input_type
from treegen.exporters.rendering import render_template
from treegen.exporters.target import Rendered
from treegen.ir import Formula, Link, Model
from treegen.lower.notation import bare_text, name_text
from treegen.runtime.agreement import tie_band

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
    arithmetic = Arithmetic(flash := Flash(prefix))
    lets = Lets(model, plan.compared, arithmetic, flash) if model.used_lets else None
    formula = ranks = None
    if isinstance(model.output, Formula) and model.classes and plan.scoring.method != "leaf":
        ranks = arithmetic.computation(model, of_ranks=True)
    terms_of_label = list(arithmetic.terms)
    if isinstance(model.output, Formula):
        formula = arithmetic.computation(model, of_ranks=False)
    further = [*(lets.lookups if lets else ()), *arithmetic.lookups]
    tables.lookups.update({f"derived_{number}": each for number, each in enumerate(further)})
    costs = costs_of(plan, tables, terms_of_label if model.classes else arithmetic.terms)
    platform = _platform_values(plan, tables, arithmetic)
    needs_double = plan.compared.precision == "float64" or (lets and lets.has_arithmetic)
    on_avr = platform["fits_avr"] and platform["fits_float"] and not needs_double
    linked = flash_text(plan, costs, prefix.upper(), on_avr=on_avr)
    text = render_template(
        "c99/header.h.j2",
        p=prefix,
        P=prefix.upper(),
        model=model,
        inputs=inputs,
        compared=plan.compared,
        arithmetic=arithmetic,
        lets=lets,
        x="columns" if lets else "x",
        formula=formula,
        ranks=ranks,
        tie_band=tie_band(model) if ranks else 0,
        tables=tables,
        costs=costs,
        linked=linked,
        index=tables.index_type,
        read={name: lookup.item for name, lookup in tables.lookups.items()},
        **_interface_values(model, prefix),
        **_test_values(plan),
        **_scoring_values(plan),
        **platform,
    )
    return Rendered(text.encode(), _notes(plan, costs, linked))


def _notes(plan: Plan, costs: Costs, linked: str) -> tuple[str, ...]:
    notes = [
        f"predict: {costs.table_bytes:,} bytes of tables, about {costs.stack_bytes:,} bytes of "
        f"stack, at most {costs.comparisons:,} comparisons",
        f"flash, with code and library routines: {linked}",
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
    names = list(map(bare_text, model.classes or ()))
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
        "float_bits": {"float32": 32, "float64": 64, None: 0}[plan.compared.precision],
        # Without these, the bits of any number already compare with a threshold's as it does.
        "orders_negatives": bool(tests.sets) or any(each < 0 for each in tests.thresholds),
        "has_infinity": any(map(math.isinf, tests.thresholds)) or bool(plan.model.used_lets),
    }


def _scoring_values(plan: Plan) -> dict[str, Any]:
    model, scoring = plan.model, plan.scoring
    link = _link(model)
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


def _link(model: Model) -> Link:
    """A formula has no scale, cutoff or link of its own."""
    return model.output if isinstance(model.output, Link) else Link()


def _cutoff_test(cutoff: float) -> tuple[str, float]:
    """The double below zero, with which a model says `>= 0`, does not exist on an AVR."""
    return (">=", 0.0) if cutoff == -math.ulp(0) else (">", float(cutoff))


def _platform_values(plan: Plan, tables: Tables, arithmetic: Arithmetic) -> dict[str, Any]:
    model = plan.model
    link = _link(model)
    literals = [
        model.base,
        [link.scale, _cutoff_test(link.cutoff or 0)[1], reach_of(model) * link.scale],
    ]
    literals.append(arithmetic.numbers)
    sizes = np.abs(np.concatenate([*literals, *(t.leaves.scores.ravel() for t in model.trees)]))
    arrays = tables.arrays(*tables.lookups)
    return {
        "fits_avr": fits_avr(tables, with_apply=False),
        "apply_fits_avr": fits_avr(tables, with_apply=True),
        "fits_float": ((sizes == 0) | (sizes >= _FLOAT32.smallest_subnormal)).all()
        and sizes.max() <= _FLOAT32.max,
        "reads_doubles": any(array.c_type == "double" for array in arrays),
        "needs_exp": link.name in ("sigmoid", "softmax", "exp", "softplus")
        or arithmetic.needs_libm,
        "needs_nan": "divide" in arithmetic.operations,
    }
