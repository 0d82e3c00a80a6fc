"""The style `nodes`, as a reader of the textbook meets it."""

# ruff: noqa: E501

import re
import subprocess

import numpy as np
import pandas as pd
import pytest

import treegen
from support import needs
from support.hazards import HAZARDS
from support.texts import parse_model
from treegen.exporters.cpp import node_text

EXAMPLES = needs.ROOT / "examples"

WALKERS = r"""
#include <iostream>
#include "weather.hpp"
#include "subsets.hpp"
#include "iris.hpp"
#include "rules.hpp"

#define BY_CATEGORY(model) namespace in_##model { using model::TreeNode; \
std::string predict(const std::shared_ptr<TreeNode>& node, const std::vector<std::string>& sample) { \
    if (node->feature_idx == -1) return node->label; \
    auto it = node->children.find(sample[std::size_t(node->feature_idx)]); \
    if (it == node->children.end()) return "Unknown"; \
    return predict(it->second, sample); \
} }

#define BY_NUMBER(model) namespace in_##model { using model::TreeNode; \
model::Label predict(std::shared_ptr<TreeNode> node, const std::vector<double>& sample) { \
    while (node->left && node->right) { \
        node = sample[std::size_t(node->feature_idx)] <= node->threshold ? node->left : node->right; \
    } \
    return node->label; \
} }

BY_CATEGORY(weather) BY_CATEGORY(subsets) BY_NUMBER(iris) BY_NUMBER(rules)

using Texts = std::vector<std::vector<std::string>>;
using Numbers = std::vector<std::vector<double>>;

int main() {
    for (const auto& row : Texts{DAYS}) std::cout << in_weather::predict(weather::tree, row) << "\n";
    for (const auto& row : Texts{DAYS}) std::cout << in_subsets::predict(subsets::tree, row) << "\n";
    for (const auto& row : Numbers{FLOWERS}) std::cout << in_iris::predict(iris::tree, row) << "\n";
    for (const auto& row : Numbers{{17.9, 0}, {18, 0}, {18, 0.7}, {18, 0.71}, {65, 0.71}}) {
        std::cout << in_rules::predict(rules::tree, row) << "\n";
    }
    std::cout << (rules::tree->right->threshold == 0.7) << "\n";
}
"""

RULES = """format 1
precision float32
feature age: number
feature debt: number
target y: {3, 7}
tree:
    if age < 18 or (debt > 0.7 and age < 65):
        return 7
    return 3
"""


@pytest.fixture(scope="module")
def weather():
    return treegen.train(EXAMPLES / "weather.csv", algorithm="id3")


def braced_rows(table, cell):
    return ", ".join("{" + ", ".join(map(cell, row[:-1])) + "}" for row in table.to_numpy())


@pytest.mark.parametrize("is_listed", [False, True])
def test_the_textbooks_walkers_are_right_on_the_training_rows(
    tmp_path, build, weather, monkeypatch, is_listed
):
    if is_listed:
        monkeypatch.setattr(node_text, "_MOST_TERMS", 0)
    days = pd.read_csv(EXAMPLES / "weather.csv", dtype=str)
    flowers = pd.read_csv(EXAMPLES / "iris.csv")
    models = {
        "weather": weather,
        "subsets": treegen.train(EXAMPLES / "weather.csv", algorithm="cart"),
        "iris": treegen.train(EXAMPLES / "iris.csv", algorithm="cart"),
        "rules": parse_model(RULES),
    }
    for name, model in models.items():
        treegen.export(model, tmp_path / f"{name}.hpp")
    source = WALKERS.replace("DAYS", braced_rows(days, '"{}"'.format))
    (tmp_path / "walk.cpp").write_text(source.replace("FLOWERS", braced_rows(flowers, str)))
    printed = subprocess.check_output([build(tmp_path / "walk.cpp")], text=True).split()
    assert printed == [
        *days.iloc[:, -1],
        *models["subsets"].predict(days),
        *models["iris"].predict(flowers),
        *["7", "3", "3", "7", "3", "1"],
    ]


def test_the_weather_header_is_short_and_the_tree_comes_first(tmp_path, weather):
    treegen.export(weather, tmp_path / "weather.hpp")
    lines = (tmp_path / "weather.hpp").read_text().splitlines()

    def line_of(text):
        return next(number for number, line in enumerate(lines, 1) if text in line)

    assert line_of("struct TreeNode") < line_of("split(outlook, {") <= 60
    assert (
        line_of("split(outlook, {") < line_of("while (") < line_of("predict(const S& sample") <= 100
    )
    assert len(lines) <= 220


@pytest.mark.parametrize(
    ("table", "pattern", "edit"),
    [
        ("weather", r'leaf\("Yes", \{0.4', 'leaf("No", {0.4'),
        ("iris", r"(petal\w+) <=? [\d.]+", r"\1 <= 1"),
    ],
)
@pytest.mark.thorough
def test_verify_shows_an_edit(tmp_path, table, pattern, edit):
    model = treegen.train(
        EXAMPLES / f"{table}.csv", algorithm="id3" if table == "weather" else "cart"
    )
    path = tmp_path / "m.hpp"
    treegen.export(model, path)
    edited, count = re.subn(pattern, edit, path.read_text(), count=1)
    path.write_text(edited)
    (check,) = treegen.verify(model, path).checks
    assert count == 1
    assert check.disagreements


EARLY = r"""
#include <string>
std::string ask();
extern const std::string early;
const std::string early = ask();
"""

THREADS = r"""
#include <cassert>
#include <cstdlib>
#include <thread>
#include "weather.hpp"
#include "forest.hpp"

static std::size_t allocations = 0;
void* operator new(std::size_t size) { return __atomic_add_fetch(&allocations, 1, 0), std::malloc(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

const double row[] = {2, 0, 0, 0};

std::string ask() {
    double shares[2];
    weather::predict_batch(row, 1, shares);
    const std::vector<double> missing(forest::n_features, NAN);
    assert(shares[0] == 1 && predict(*forest::trees[0], missing) == predict(forest::trees[0], missing));
    return weather::predict(weather::tree, {"Sunny", "", "High", ""}) + weather::predict(row);
}

extern const std::string early;
struct Late { ~Late() { assert(ask() == "NoNo"); } } late;

int main() {
    assert(early == "NoNo");
    const std::size_t before = allocations;
    double shares[2];
    weather::predict_batch(row, 1, shares);
    assert(allocations == before);
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; ++i) threads.emplace_back([] { for (int k = 0; k < 999; ++k) assert(ask() == "NoNo"); });
    for (std::thread& each : threads) each.join();
}
"""


@pytest.mark.parametrize("compiler", ["g++", pytest.param("clang++", marks=pytest.mark.thorough)])
def test_it_serves_static_initialisers_of_other_files_and_threads(
    tmp_path, build, weather, compiler
):
    treegen.export(weather, tmp_path / "weather.hpp")
    treegen.export(HAZARDS["soft_votes"](), tmp_path / "forest.hpp", style="nodes")
    (tmp_path / "early.cpp").write_text(EARLY)
    (tmp_path / "main.cpp").write_text(THREADS)
    sources = tmp_path / "early.cpp", tmp_path / "main.cpp"
    subprocess.run([build(*sources, compiler=compiler, flags=["-pthread"])], check=True)


BOUNDS = ["60", "0.7", "-0.5057449", "0", "100", "1.1", "1e20", "inf"]

THRESHOLDS = r"""
#include <cstdio>
#include "m.hpp"
int main() { for (auto node = m::tree; node->right; node = node->right) std::printf("%.17g\n", node->threshold); }
"""


@pytest.mark.parametrize("most_terms", [400, 0])
def test_a_strict_bound_is_exact_for_numbers_that_no_float_holds(
    tmp_path, build, monkeypatch, most_terms
):
    """C4.5 cuts at a training value, which may lie just above the float that it rounds to."""
    monkeypatch.setattr(node_text, "_MOST_TERMS", most_terms)
    lines = ["format 1", "precision float32"]
    lines += [f"feature x{n}: number" for n in range(len(BOUNDS))] + ["target y: {3, 7}", "tree:"]
    lines += [f"    if x{n} < {bound}:\n        return 7" for n, bound in enumerate(BOUNDS)]
    treegen.export(parse_model("\n".join([*lines, "    return 3\n"])), tmp_path / "m.hpp")
    (tmp_path / "main.cpp").write_text(THRESHOLDS)
    printed = subprocess.check_output([build(tmp_path / "main.cpp")], text=True).split()
    for bound, threshold in zip(BOUNDS, map(float, printed), strict=True):
        assert np.float32(threshold) < np.float32(bound)
        if bound != "inf":
            assert np.float32(np.nextafter(threshold, np.inf)) == np.float32(bound)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_printed_thresholds_part_unrounded_training_rows_without_float32(tmp_path, dtype):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(600, 2)).astype(dtype), columns=["a", "b"])
    labels = np.where(np.sin(5 * rows.a) > rows.b, "over", "under")
    model = treegen.train(rows.assign(y=labels), algorithm="c4.5", prune="none")
    treegen.export(model, tmp_path / "m.tree")
    text = (tmp_path / "m.tree").read_text()
    assert "precision float32" in text
    assert text.count("<=") > 8
    in_doubles = parse_model(text.replace("precision float32", "precision float64"))
    assert (in_doubles.apply(rows) == model.apply(rows)).all()
