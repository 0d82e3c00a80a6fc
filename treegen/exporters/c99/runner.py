"""Compiles a firmware header for this machine and calls all of its functions."""

import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from treegen.exporters.c99.inputs import INPUT_TYPES, InputType
from treegen.exporters.rendering import render_template
from treegen.exporters.running import Outcome
from treegen.ir import Cut, Label, Model
from treegen.ir.conditions import tests_in
from treegen.ir.floats import Floats, round_down, widen
from treegen.lower.notation import label_text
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
    with TemporaryDirectory(prefix="treegen-") as scratch:
        shutil.copyfile(path, Path(scratch, "model.h"))
        source, program = Path(scratch, "driver.c"), Path(scratch, "driver")
        values = {"p": prefix, "P": prefix.upper(), "model": model, "c_type": inputs.c_type}
        source.write_text(render_template("c99/driver.c.j2", **values))
        run_program(
            [*compiler, "-std=c99", "-O1", source, "-o", program, "-lm"], "it does not compile"
        )
        output = run_program([program], "it crashed", fed.astype(inputs.name).tobytes())
    return _outcomes(model, prefix, fed, output)


def rows_of_type(model: Model, rows: Floats, inputs: InputType) -> Floats:
    """Rows that the type can hold: each value rounded away from its closest threshold, which keeps
    the row on its path; and then, where that differs, all rounded down and all rounded up.
    """
    if inputs.precision in (model.precision, "float64"):
        return inputs.nearest(rows)
    if inputs.precision:
        down, up = round_down(rows, inputs.precision), -round_down(-rows, inputs.precision)
    else:
        down, up = inputs.nearest(np.floor(rows)), inputs.nearest(np.ceil(rows))
    away = np.where(_is_above_closest_threshold(model, rows), up, down)
    others = [each[((each != away) & ~np.isnan(each)).any(axis=1)] for each in (down, up)]
    return np.vstack([away, *others])


def _is_above_closest_threshold(model: Model, rows: Floats) -> np.ndarray:
    thresholds: dict[int, list[float]] = {}
    for tree in model.trees:
        for node in np.flatnonzero(~tree.is_leaf).tolist():
            for test in tests_in(tree.condition(node)):
                if isinstance(test, Cut):
                    thresholds.setdefault(test.feature, []).append(test.threshold)
    is_above = np.zeros(rows.shape, np.bool_)
    for feature, cuts in thresholds.items():
        edges = np.unique(widen(cuts, model.precision))
        with np.errstate(invalid="ignore"):
            closest = np.searchsorted(edges[:-1] / 2 + edges[1:] / 2, rows[:, feature])
        is_above[:, feature] = rows[:, feature] > edges[closest]
    return is_above


def _outcomes(model: Model, prefix: str, rows: Floats, output: bytes) -> list[Outcome]:
    widths = [model.classes is not None, len(model.trees), model.n_scores, model.n_outputs]
    count = 2 + len(rows) * sum(widths)
    if len(output) < 8 * count:
        raise DidNotRun("it stopped before the last row")
    numbers = np.frombuffer(output, np.float64, count)
    raw_error, output_error = numbers[:2].tolist()
    table = numbers[2:].reshape(len(rows), sum(widths))
    positions, leaves, raw, outputs = np.hsplit(table, np.cumsum(widths)[:-1])
    outcomes = [
        Outcome(f"{prefix}_apply", rows, leaves=leaves.astype(np.int32)),
        Outcome(f"{prefix}_predict_raw", rows, raw=raw, error_bound=raw_error),
    ]
    call = f"{prefix}_predict"
    if model.classes is None:
        return [Outcome(call, rows, outputs=outputs, error_bound=output_error), *outcomes]
    classes = _classes(model.classes, output[8 * count :])
    labels = [classes.get(position, "no class") for position in positions[:, 0].tolist()]
    return [
        Outcome(call, rows, labels=labels, error_bound=raw_error),
        Outcome(f"{call}_proba", rows, outputs=outputs, error_bound=output_error),
        *outcomes,
    ]


def _classes(classes: tuple[Label, ...], names: bytes) -> dict[float, Label]:
    """By position, the label that the header's own name for it stands for."""
    by_name = {each if isinstance(each, str) else label_text(each): each for each in classes}
    texts = names.decode(errors="replace").split("\0")[:-1]
    return {position: by_name.get(text, text) for position, text in enumerate(texts)}
