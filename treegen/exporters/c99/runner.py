"""Compiles a firmware header for this machine and calls all of its functions."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from treegen.exporters.c99.names import constant_groups
from treegen.exporters.drivers import call_driver, staged
from treegen.exporters.input_types import INPUT_TYPES, InputType, thresholds_by_feature
from treegen.exporters.running import Outcome
from treegen.ir import Label, Model
from treegen.ir.floats import Floats, round_down, widen
from treegen.ir.transforms import without_unread_categories
from treegen.lower.notation import bare_text
from treegen.toolchain import DidNotRun, find_compiler, run_program

_BY_C_TYPE = {each.c_type: each for each in INPUT_TYPES.values()}
_PREDICT = re.compile(
    rf"^\s*static\s+inline\s+\w+\s+(\w+)_predict\s*\(\s*const\s+({'|'.join(_BY_C_TYPE)})\b",
    re.MULTILINE,
)


def run(model: Model, path: Path, rows: Floats) -> list[Outcome]:
    found = _PREDICT.search(path.read_text("utf-8", errors="replace"))
    if not found:
        raise DidNotRun("it has no NAME_predict function, so it is not one of treegen's C headers")
    prefix, inputs = found[1], _BY_C_TYPE[found[2]]
    compiler = find_compiler("CC")
    fed = rows_of_type(model, rows, inputs)
    values = {"p": prefix, "P": prefix.upper(), "model": model, "c_type": inputs.c_type}
    groups = constant_groups(without_unread_categories(model), prefix.upper())
    with staged(path, "model.h", "c99/driver.c.j2", groups=groups, **values) as source:
        program = source.with_suffix("")
        run_program(
            [*compiler, "-std=c99", "-O1", source, "-o", program, "-lm"], "it does not compile"
        )
        outcomes = call_driver([program], model, fed, with_cells=False)
    return [replace(_with_classes(model, each), input_type=inputs.name) for each in outcomes]


def rows_of_type(model: Model, rows: Floats, inputs: InputType) -> Floats:
    """Rows that the type can hold: each value rounded away from its closest threshold, which keeps
    the row on its path; and then, where that differs, all rounded down and all rounded up.
    """
    if inputs.is_exact_for(model):
        return inputs.nearest(rows)
    if inputs.precision:
        down, up = round_down(rows, inputs.precision), -round_down(-rows, inputs.precision)
    else:
        down, up = inputs.nearest(np.floor(rows)), inputs.nearest(np.ceil(rows))
    away = np.where(_is_above_closest_threshold(model, rows), up, down)
    others = [each[((each != away) & ~np.isnan(each)).any(axis=1)] for each in (down, up)]
    return np.vstack([away, *others])


def _is_above_closest_threshold(model: Model, rows: Floats) -> np.ndarray:
    is_above = np.zeros(rows.shape, np.bool_)
    for feature, cuts in thresholds_by_feature(model).items():
        edges = widen(cuts, model.precision)
        with np.errstate(invalid="ignore"):
            closest = np.searchsorted(edges[:-1] / 2 + edges[1:] / 2, rows[:, feature])
        is_above[:, feature] = rows[:, feature] > edges[closest]
    return is_above


def _with_classes(model: Model, outcome: Outcome) -> Outcome:
    """The header names each class as text. This gives the labels that the names stand for."""
    if outcome.labels is None:
        return outcome
    by_name: dict[Label, Label] = {bare_text(each): each for each in model.classes or ()}
    return replace(outcome, labels=[by_name.get(name, name) for name in outcome.labels])
