"""Images for a Cortex-M4, a Cortex-M0 and an ATmega328P, run in emulators."""

import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier

import treegen
from firmware.boards import BOARDS, SOURCES, STRICT, call, write_rows
from firmware.forests import forest
from firmware.models import boosted, close_votes
from support import needs
from support.agreement import assert_agrees
from support.hazards import HAZARDS
from support.random_models import random_model
from treegen.exporters.c99.runner import rows_of_type
from treegen.exporters.input_types import find_input_type
from treegen.exporters.running import Outcome
from treegen.ir import Leaves, evaluate
from treegen.search.edge_rows import edge_rows

ROW_BYTES = {"avr": 12_000, "arm-none-eabi": 200_000}  # what fits the flash beside a model


def find_board(name):
    needs.tool(f"{BOARDS[name].toolchain}-gcc")
    needs.tool(BOARDS[name].emulator[0])
    return BOARDS[name]


@pytest.fixture(params=BOARDS)
def board(request):
    return find_board(request.param)


def check_on_board(board, model, rows, folder, **options):
    if board.toolchain == "avr":
        options.setdefault("input_type", "float32")
    inputs = find_input_type(model, options.get("input_type"))
    treegen.export(model, folder / "m.h", **options)
    header = (folder / "m.h").read_text()
    rows = rows_of_type(model, rows, inputs)
    room = ROW_BYTES[board.toolchain] // (rows.shape[1] * np.dtype(inputs.name).itemsize)
    rows = rows[:room]
    write_rows(folder, rows.astype(inputs.name))
    board.compile(folder, *STRICT, f"-DINPUT={inputs.c_type}", "-c", SOURCES / "score_rows.c")
    *lines, stack = board.run(board.link(folder, "score_rows.o"))

    assert 0 < int.from_bytes(stack, "little") <= int(re.search(r"(\d+) bytes of stack", header)[1])
    table = np.array(lines, object).reshape(len(rows), -1)
    widths = [bool(model.classes), model.n_outputs, model.n_scores]
    labels, outputs, raw, leaves = np.hsplit(table, np.cumsum(widths))
    double = f"<f{len(lines[0])}"
    labels, outputs, raw, leaves = (
        np.frombuffer(b"".join(part.ravel()), dtype).reshape(part.shape)
        for part, dtype in [(labels, double), (outputs, double), (raw, double), (leaves, "<i4")]
    )
    stated = [float(each) for each in re.findall(r"_ERROR (\S+)", header)] or [0.0, 0.0]
    outcomes = [Outcome("apply", rows, leaves=leaves)]
    if model.classes:
        found = [model.classes[int(position)] for position in labels[:, 0]]
        outcomes.append(Outcome("predict", rows, labels=found, error_bound=stated[0]))
    # An AVR rounds each step to 24 bits: one for each tree, and a few for the link.
    rounding = 0.0 if double == "<f8" else 2.0**-22 * (len(model.trees) + 8)
    rounding *= max(1, np.abs(evaluate.outputs(model, model.predict_raw(rows))).max())
    outcomes.append(Outcome("raw", rows, raw=raw, error_bound=stated[0] + rounding))
    outcomes.append(Outcome("outputs", rows, outputs=outputs, error_bound=stated[1] + rounding))
    assert_agrees(model, outcomes)


@pytest.mark.thorough
def test_the_digits_forest(board, tmp_path):
    model = treegen.convert(forest("digits")[0])
    rows = np.random.default_rng(0).permutation(edge_rows(model, 3000))
    two_best = np.sort(model.predict_raw(rows), axis=1)[:, -2:]
    closest = np.argsort(two_best[:, 1] - two_best[:, 0], kind="stable")[:20]
    check_on_board(board, model, np.vstack([rows[closest], rows]), tmp_path)


CASES = {
    "breast_cancer": (lambda: treegen.convert(forest("breast_cancer")[0]), {}),
    "weather": (HAZARDS["weather"], {"input_type": "uint8"}),
    "sixty_rules": (HAZARDS["sixty_rules"], {}),
    "close_votes": (close_votes, {}),
    "close_votes_in_integers": (close_votes, {"input_type": "int16", "scores": "int"}),
    "boosted": (boosted, {}),
    "boosted_in_integers": (boosted, {"input_type": "int32", "scores": "int"}),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.thorough
def test_each_kind_of_header(board, case, tmp_path):
    make, options = CASES[case]
    check_on_board(board, make(), edge_rows(make(), 400), tmp_path, **options)


def label_object(board, model, folder, *flags, **options):
    options.setdefault("input_type", "float32")
    treegen.export(model, folder / "m.h", **options)
    c_type = find_input_type(model, options["input_type"]).c_type
    source = f'#include "m.h"\nint label(const {c_type} *x) {{ return m_predict(x); }}\n'
    (folder / "label.c").write_text(source)
    return board.object_with(folder, "label.c", "label", "-ffreestanding", *flags)


def undefined_symbols(board, path):
    """Those that the kept code refers to: a partial link still lists the rest."""
    listing = call(f"{board.toolchain}-objdump", "-r", path)
    undefined = call(f"{board.toolchain}-nm", "-u", path).split()[1::2]
    return [symbol for symbol in undefined if symbol in listing]


@pytest.mark.parametrize(("name", "limit"), [("digits", 4300), ("breast_cancer", 1200)])
def test_the_forests_are_small_and_their_tables_as_stated(name, limit, tmp_path):
    board = find_board("Cortex-M4")
    kept = label_object(board, treegen.convert(forest(name)[0]), tmp_path)
    assert board.size(kept)[0] <= limit
    symbols = [line.split() for line in call("arm-none-eabi-nm", "-S", kept).splitlines()]
    tables = sum(int(each[1], 16) for each in symbols if each[-2] == "r")
    assert f" {tables} bytes of tables" in (tmp_path / "m.h").read_text()


def test_a_label_takes_no_static_ram_and_no_library_but_the_compilers(board, tmp_path):
    kept = label_object(board, boosted(), tmp_path)
    assert all(name.startswith("__") for name in undefined_symbols(board, kept))
    (tmp_path / "main.c").write_text(
        "int label(const float *);\nint main(void) { float x[9] = {0}; return label(x); }\n"
    )
    assert board.size(board.link(tmp_path, "main.c", kept))[1] == 0


@pytest.mark.parametrize(
    ("make", "flags", "options"),
    [
        (boosted, [], {"input_type": "int16", "scores": "int"}),
        (close_votes, [], {"input_type": "uint8", "scores": "int"}),
        (close_votes, ["-DM_NO_DOUBLES"], {}),
        (HAZARDS["weather"], [], {}),
    ],
)
def test_labels_that_take_no_floating_point(make, flags, options, tmp_path):
    board = find_board("Cortex-M0")
    needed = undefined_symbols(board, label_object(board, make(), tmp_path, *flags, **options))
    assert all(re.fullmatch("__aeabi_(u?idiv(mod)?|l..r|llsl)", name) for name in needed), needed


def huge_scores():
    model = HAZARDS["wide_threshold"]()
    tree = replace(model.trees[0], leaves=Leaves.of_scores([1e300, 0]))
    return replace(model, classes=None, trees=(tree,), sums=())


@pytest.mark.parametrize(
    ("make", "options", "reason"),
    [
        (HAZARDS["wide_threshold"], {"input_type": "float64"}, "so branches would change"),
        (huge_scores, {}, "out of its range"),
        (lambda: random_model(0, n_trees=20, max_leaves=900, numbers_only=True), {}, "too large"),
    ],
)
def test_an_avr_refuses_with_a_reason(make, options, reason, tmp_path):
    with pytest.raises(AssertionError, match=reason):
        label_object(find_board("ATmega328P"), make(), tmp_path, **options)


@pytest.mark.parametrize("scores", ["float64", "int"])
def test_scikit_learns_two_class_boosting_runs_on_an_avr(scores, tmp_path):
    rows = np.arange(4.0)[:, None]
    model = treegen.convert(GradientBoostingClassifier(n_estimators=2).fit(rows, [0, 0, 1, 1]))
    check_on_board(find_board("ATmega328P"), model, rows, tmp_path, scores=scores)


@pytest.mark.thorough
@pytest.mark.parametrize("case", ["weather", "close_votes", "boosted", "boosted_in_integers"])
def test_the_stated_flash_is_near_what_the_linker_makes(board, case, tmp_path):
    make, options = CASES[case]
    kept = label_object(board, make(), tmp_path, **options)
    chip = next(name for name in BOARDS if BOARDS[name] is board).replace("ATmega328P", "AVR")
    stated = re.search(rf"([\d,]+) (?:bytes )?on an? {chip}", (tmp_path / "m.h").read_text())[1]
    sizes = []
    for body in ("0", "label(x)"):
        source = f"int label(const void *); long x[9]; int main(void) {{ return {body}; }}"
        (tmp_path / "main.c").write_text(source)
        sizes.append(board.size(board.link(tmp_path, "main.c", kept))[0])
    assert int(stated.replace(",", "")) == pytest.approx(sizes[1] - sizes[0], rel=0.2, abs=200)
