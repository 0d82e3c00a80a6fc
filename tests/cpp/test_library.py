"""An exported `.so`, from C and from Python."""

import pickle
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import treegen
from support import needs
from support.derived_models import DERIVED_HAZARDS
from support.hazards import HAZARDS
from support.kernel_models import KERNEL_MODELS
from support.random_models import random_rows
from treegen import TreegenError

CALLER = r"""
#include <stdio.h>
void weather_predict_batch(const double *rows, size_t n, double *out);
size_t weather_n_features(void);
const char *weather_feature_name(size_t), *weather_output_name(size_t);
const char *weather_category_name(size_t, size_t);

int main(void) {
    double rows[] = {2, 0, 0, 0, 0, 0, 0, 0}, out[4];
    weather_predict_batch(rows, 2, out);
    printf("%zu %s ", weather_n_features(), weather_feature_name(0));
    printf("%s ", weather_category_name(0, 2));
    printf("%s %g %g", weather_output_name(1), out[1], out[3]);
    return weather_feature_name(4) != NULL;
}
"""


@pytest.fixture(scope="module")
def weather(tmp_path_factory):
    needs.tool("c++")
    path = tmp_path_factory.mktemp("library") / "weather.so"
    treegen.export(HAZARDS["weather"](), path)
    return path


def assert_same_answers(opened, model):
    rows = random_rows(model, 100)
    for method in ("apply", "predict_raw", "predict_proba", "predict"):
        found = getattr(opened, method)(rows)
        np.testing.assert_array_equal(found, getattr(model, method)(rows), strict=True)


def test_c_calls_it(weather, tmp_path):
    (tmp_path / "main.c").write_text(CALLER)
    subprocess.run([needs.tool("cc"), "main.c", weather], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "a.out"]) == b"4 outlook Sunny Yes 0 1"


def test_python_opens_it_without_a_compiler(weather, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    model, opened = HAZARDS["weather"](), treegen.compile(weather)
    assert [each.name for each in opened.features] == [each.name for each in model.features]
    assert (opened.features[0], opened.classes) == (model.features[0], model.classes)
    assert opened.predict({"outlook": "Sunny", "humidity": "High", "windy": False}) == "No"
    assert_same_answers(pickle.loads(pickle.dumps(opened)), model)
    assert treegen.verify(model, weather)


def test_a_new_export_to_the_same_path_is_the_one_that_opens(weather, tmp_path):
    path = tmp_path / "m.so"
    path.write_bytes(weather.read_bytes())
    old = treegen.compile(path)
    curve = DERIVED_HAZARDS["interpolation"]()
    model = replace(curve, trees=curve.trees[:1], costs={("yes", "no"): 9})
    treegen.export(model, path)
    assert_same_answers(treegen.compile(path), model)
    assert_same_answers(old, HAZARDS["weather"]())
    assert not treegen.verify(HAZARDS["weather"](), path)


def test_a_cut_or_foreign_file_is_refused(weather, tmp_path):
    path = tmp_path / "m.so"
    for content, message in [(weather.read_bytes()[:-9], "cut short"), (b"?", "not a library")]:
        path.write_bytes(content)
        with pytest.raises(TreegenError, match=f"m.so: .*{message}"):
            treegen.compile(path)


ON_AN_OLD_CPU = r"""
#include <stdio.h>
void m_predict_raw_batch(const double *rows, size_t n, double *out);
static double rows[600 * 3], out[600 * 3];
int main(void) { m_predict_raw_batch(rows, 600, out); printf("%.17g", out[599 * 3]); }
"""


@pytest.mark.thorough
def test_it_runs_on_a_cpu_without_avx(tmp_path):
    model = KERNEL_MODELS["small_trees"]()
    treegen.export(model, tmp_path / "m.so")
    (tmp_path / "main.c").write_text(ON_AN_OLD_CPU)
    subprocess.run([needs.tool("cc"), "main.c", tmp_path / "m.so"], cwd=tmp_path, check=True)
    command = [needs.tool("qemu-x86_64"), "-cpu", "core2duo", tmp_path / "a.out"]
    assert float(subprocess.check_output(command)) == model.predict_raw(np.zeros((1, 3)))[0, 0]
