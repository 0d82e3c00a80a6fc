"""The header as source code, and the commands around it."""

import re
from dataclasses import replace

import numpy as np
import pytest

import treegen
from firmware.boards import STRICT, call
from firmware.models import boosted, close_votes
from support import commands, needs
from support.hazards import HAZARDS, chain, regression, stump
from support.random_models import random_model
from treegen.errors import TreegenError
from treegen.exporters.c99.changes import notes_on_rows
from treegen.exporters.c99.header import render
from treegen.exporters.c99.runner import run
from treegen.ir import Cut, Feature, Leaves, Model, Tree

COMPILERS = {
    "gcc": [],
    "clang": ["-Wdouble-promotion"],
    "arm-none-eabi-gcc": ["-mcpu=cortex-m0", "-mthumb"],
    "avr-gcc": ["-mmcu=atmega328p"],
}


def table_bytes(model, **options):
    return int(
        re.search(r"([\d,]+) bytes of tab", render(model, **options).notes[0])[1].replace(",", "")
    )


@pytest.fixture(scope="module")
def many_headers(tmp_path_factory):
    """A source that includes headers of all kinds, each of them twice."""
    folder = tmp_path_factory.mktemp("headers")
    models = [make() for make in (*HAZARDS.values(), boosted, close_votes)]
    requests = [(model, {"input_type": "float32"}) for model in models]  # an AVR has no doubles
    requests += [(model, {"input_type": "int16", "scores": "int"}) for model in models[-5:]]
    requests += [(random_model(seed), {"input_type": "int32"}) for seed in range(20)]
    for number, (model, options) in enumerate(requests):
        treegen.export(model, folder / f"m{number}.h", **options)
    includes = [f'#include "m{number}.h"\n' for number in range(len(requests))]
    (folder / "all.c").write_text("".join(includes * 2))
    return folder


@pytest.mark.parametrize("language", ["-xc -std=c99", "-xc++ -std=c++11"])
@pytest.mark.parametrize("compiler", COMPILERS)
def test_no_warnings_and_nothing_unless_it_is_called(many_headers, compiler, language):
    flags = [*COMPILERS[compiler], *language.split(), *STRICT, "-ffreestanding", "-Os"]
    call(needs.tool(compiler), *flags, "-S", "all.c", folder=many_headers)
    assert not re.search(r"\bm\d+_", (many_headers / "all.s").read_text())


def test_two_models_link_together_through_their_constants(tmp_path):
    treegen.export(HAZARDS["weather"](), tmp_path / "weather.h", input_type="float32")
    treegen.export(HAZARDS["integer_labels"](), tmp_path / "2 labels.h", name="sign")
    (tmp_path / "other.c").write_text("""
        #include "weather.h"
        #include "2 labels.h"
        int is_low(double x) { return sign_predict(&x) == SIGN_CLASS_MINUS_1; }
    """)
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        #include "weather.h"
        int is_low(double x);
        int main(void) {
            char name[WEATHER_CLASS_NAME_SIZE];
            float x[WEATHER_N_FEATURES] = {0};
            x[WEATHER_FEATURE_OUTLOOK] = WEATHER_CATEGORY_OUTLOOK_SUNNY;
            x[WEATHER_FEATURE_HUMIDITY] = WEATHER_CATEGORY_HUMIDITY_NORMAL;
            printf("%s %d %d", weather_class_name(weather_predict(x), name), is_low(0), is_low(1));
        }
    """)
    call(needs.tool("gcc"), "main.c", "other.c", folder=tmp_path)
    assert call(tmp_path / "a.out") == "Yes 1 0"


def test_no_constant_passes_for_another_name():
    classes = ("-1", "1", "A+", "A-", "A", "top-up", "Top up")
    tree = Tree.from_preorder([None], Leaves.of_class_weights([[1] * len(classes)]))
    text = render(Model((Feature("x"),), ("y",), classes, (tree,)), name="m").content.decode()
    words = re.findall(r"#define M_CLASS_(\w+) +\d+ +/", text)
    assert words == ["MINUS_1", "1", "A_PLUS", "A_MINUS", "A", "TOP_UP_AT_5", "TOP_UP_AT_6"]


def test_equal_trees_and_subtrees_are_stored_once():
    branch = chain(Cut(0, float(n)) for n in range(100))
    once = regression(branch)
    assert table_bytes(replace(once, trees=once.trees * 50)) == table_bytes(once)
    leaves = Leaves.of_scores(np.tile(once.trees[0].leaves.scores, (2, 1)))
    other = [Cut(0, 0.5), *branch[1:]]
    twice = Tree.from_preorder([Cut(0, 7.0), *branch, *other], leaves)
    assert table_bytes(replace(once, trees=(twice,))) < table_bytes(once) + 40


def test_a_stump_has_nothing_for_what_it_does_not_use():
    text = render(stump(Cut(0, 0.5))).content.decode()
    assert "if x <= 0.5:" in text
    for unused in ("in_set", "_order", "math.h", "_link", "elsewhere", "points"):
        assert unused not in text


def test_the_worst_case_is_the_longest_path_of_each_tree():
    assert render(boosted()).notes[0].endswith(f"at most {15 * 3} comparisons")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"input_type": "int64"}, "must be one of"), ({"scores": "float32"}, "float64 or int")],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(TreegenError, match=message):
        render(boosted(), **options)


@pytest.mark.parametrize(
    ("old", "new"),
    [("    0.5,", "    0.6,"), ("CLASS_NO  0", "CLASS_NO  1"), ('        "no",', '        "yes",')],
)
def test_verify_runs_an_edited_and_renamed_header_as_it_is(old, new, tmp_path):
    needs.tool("cc")
    model, path = stump(Cut(0, 0.5)), tmp_path / "renamed.h"
    text = render(model, name="other").content.decode()
    path.write_text(text)
    assert treegen.verify(model, path)
    path.write_text(text.replace(old, new))
    assert not treegen.verify(model, path)


def test_integer_rows_stay_on_their_paths(tmp_path):
    needs.tool("cc")
    model = close_votes()
    treegen.export(model, tmp_path / "m.h", input_type="uint8")
    row = [2.5, 2.5000002, -4, 300, np.nan, 1, 1]
    assert run(model, tmp_path / "m.h", np.array([row]))[0].rows.tolist() == [
        [2, 3, 0, 255, 0, 1, 1],
        [2, 2, 0, 255, 0, 1, 1],
        [3, 3, 0, 255, 0, 1, 1],
    ]


def export_with_data(model, rows, folder, *options, status=0):
    treegen.export(model, folder / "m.tree")
    names = ",".join(feature.name for feature in model.features)
    np.savetxt(folder / "rows.csv", rows, "%g", ",", header=names, comments="")
    files = [folder / "m.tree", "-o", folder / "m.h", "--data", folder / "rows.csv"]
    return commands.run("export", *files, "--scores", "int", *options, status=status)


def test_export_counts_the_labels_that_integer_scores_change(tmp_path):
    needs.tool("cc")
    model = close_votes()
    rows = np.random.default_rng(0).integers(0, 8, (2000, 7)).astype(float)
    output = export_with_data(model, rows, tmp_path, "--input-type", "uint8").output
    changed = np.count_nonzero(run(model, tmp_path / "m.h", rows)[0].labels != model.predict(rows))
    assert changed > 0
    assert f"{changed} of 2,000 labels change" in output
    assert "lossy: raw scores are within" in output
    assert "does not fit" not in output


def test_export_says_when_the_data_does_not_fit_the_input_type(tmp_path):
    needs.tool("cc")
    done = export_with_data(stump(Cut(0, 0.3)), [0, 0.9, 300], tmp_path, "--input-type", "uint8")
    assert "2 values are not whole numbers from 0 to 255 (in row 2, x is 0.9)" in done.output
    assert "0 of 3 labels change" in done.output


def test_integer_scores_do_not_excuse_an_input_type_that_changes_a_label(tmp_path):
    needs.tool("cc")
    model = stump(Cut(0, 0.3))
    done = export_with_data(model, [0, 0.4, 300], tmp_path, "--input-type", "uint8", status=1)
    assert "uint8 inputs change the label of 1 of your 3 rows" in done.output
    assert not (tmp_path / "m.h").exists()


def test_export_says_when_float_inputs_change_a_float64_models_labels():
    model, rows = HAZARDS["wide_threshold"](), np.array([[0], [16777217.0]])
    assert (
        notes_on_rows(model, rows, input_type="float32")[-1] == "1 of 2 labels change on your data"
    )
    assert notes_on_rows(model, rows) == []
