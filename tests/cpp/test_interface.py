"""The header as a C++ programmer meets it."""

import os
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import treegen
from support import needs
from support.hazards import HAZARDS, chain, regression, stump
from treegen.ir import Cut, Feature, Member
from treegen.runtime.cells import number_in

PRELUDE = r"""
#include <cassert>
#include <stdexcept>
#include <string>

template <class Call>
std::string refusal(Call call) {
    try {
        call();
    } catch (const std::invalid_argument& error) {
        return error.what();
    }
    return "accepted";
}
"""

CALLS = r"""
#include "weather.hpp"
#include "weather.hpp"
#include "cut.hpp"
#include "mixed.hpp"
#include "shop.hpp"
#include "time.hpp"

int main() {
    assert(weather::predict({"Sunny", "Cool", "High", "False"}) == "No");
    assert(weather::predict({2, 0, 0, 0}) == "No");
    assert(weather::predict({"Rainy", "", "", false}) == "Yes");
    assert(weather::predict({"Rainy", "", "", true}) == "No");
    assert(weather::predict_proba({"Foggy", "", "", ""})[0] == 5.0 / 14);
    assert(weather::apply(std::array<float, 4>{1, 0, 0, 1}) == std::vector<std::int32_t>{2});
    weather::Label (*by_text)(const std::vector<std::string>&) = weather::predict;
    assert(by_text({"Overcast", "", "", ""}) == "Yes");

    static_assert(std::is_same_v<cut::Label, int> && cut::n_features == 2 && cut::n_outputs == 2);
    assert(cut::predict({1.5, 1.0}) == 1 && cut::predict({0, 0}) == 1);
    assert(cut::predict({"2.5", "1"}) == 0);
    assert(mixed::predict({"b", 0.5}) == 0.1 && mixed::predict({std::string("a"), "9"}) == 0);
    assert(time_model::predict({0.0}) == false);

    assert(refusal([] { cut::predict({1.5}); }) == "expected 2 features, got 1");
    assert(refusal([] { cut::predict(std::vector<double>{}); }) == "expected 2 features, got 0");
    assert(refusal([] { cut::apply({"", "", ""}); }) == "expected 2 features, got 3");
    assert(refusal([] { cut::predict({"1,5", "1"}); }) == "a: \"1,5\" is not a number");
    assert(refusal([] { mixed::predict({true, 1}); }) == "kind: expected text, not a bool");
    cut::predict_batch(static_cast<const float*>(nullptr), 0, nullptr);

    weather::Input day;
    day.outlook = std::string("Rainy");
    day.windy = true;
    assert(weather::predict(day) == "No");
    assert(weather::predict_proba(weather::Input{})[0] == 5.0 / 14);
    day.humidity = "Damp";
    day.temperature = "no test reads it";
    double row[4];
    assert(weather::encode(day, row) == 1 && row[0] == 1 && row[2] == -0.5 && row[3] == 1);
    static_assert(!std::is_assignable_v<decltype((day.outlook)), int>);

    shop::Input order;
    assert(shop::encode(order, row) == 0 && std::isnan(row[0]) && shop::predict(order) == 0.2);
    order.doors = 3;
    order.größe = 30;
    order.色泽 = "青绿";
    assert(shop::encode(order, row) == 1 && row[0] == 3 && row[1] == 30 && row[2] == 1);
    assert(shop::predict(order) == 0.1);
    order.doors = 4;
    assert(shop::encode(order, row) == 0 && shop::predict(order) == 0);

#ifdef NODES
    assert(cut::tree->feature_idx == 0 && cut::tree->threshold == 1.75);
    assert(cut::tree->left->label == 1 && cut::tree->right->label == 0);
    assert(cut::tree->children.empty() && cut::tree->left->feature_idx == -1);
    assert(weather::tree->children.size() == 3);
    assert(weather::predict(weather::tree, {"Sunny", "Cool", "High", "False"}) == "No");
    assert(weather::predict(*weather::tree->children["Rainy"], {"Sunny", "", "", "True"}) == "No");
    assert(predict(cut::tree, {1.5, 1.0}) == 1);
    assert(refusal([] { predict(cut::tree, {0}); }) == "expected 2 features, got 1");
#endif
}
"""


def shop():
    features = (Feature("doors", (4, 2)), Feature("größe"), Feature("色泽", ("乌黑", "青绿")))
    return regression(
        chain([Member(0, (0,)), Member(2, (1,)), Cut(1, 9.0, missing=True)]), features
    )


def write(path, text):
    path.write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("style", "compiler"), [("nodes", "clang++"), ("branches", "clang++"), ("fast", "g++")]
)
def test_braced_calls_and_refusals(tmp_path, build, sanitizers, style, compiler):
    mixed = [Member(0, (0,)), None, Cut(1, 1.0), None, None]
    models = {
        "weather": HAZARDS["weather"](),
        "cut": stump(Cut(0, 1.75), (1, 0), (Feature("a"), Feature("b"))),
        "mixed": regression(mixed, (Feature("kind", ("a", "b")), Feature("x"))),
        "shop": shop(),
        "time": HAZARDS["boolean_labels"](),
    }
    for name, model in models.items():
        treegen.export(model, tmp_path / f"{name}.hpp", style=style)
    source = write(tmp_path / "calls.cpp", PRELUDE + CALLS)
    flags = [*sanitizers, f"-D{style.upper()}"]
    subprocess.run([build(source, compiler=compiler, flags=flags)], check=True)


def test_headers_link_from_several_units_and_two_models_of_one_name_stay_apart(tmp_path, build):
    treegen.export(stump(Cut(0, 1.0), (1, 2)), tmp_path / "low.hpp", name="m")
    treegen.export(stump(Cut(0, 9.0), (1, 2)), tmp_path / "high.hpp", name="m")
    first = '#include "low.hpp"\nint low() { return m::predict({5}); }\n'
    second = '#include "high.hpp"\nint high() { return m::predict({5}); }\n'
    main = """
        #include "low.hpp"
        int low(), high();
        int main() { return 100 * low() + 10 * high() + m::predict({5}); }
    """
    sources = [write(tmp_path / f"{n}.cpp", text) for n, text in enumerate([main, first, second])]
    assert subprocess.run([build(*sources, flags=["-fno-exceptions"])]).returncode == 212


NUMERALS = ["1.5", " +2.5e3\t", ".5", "5.", "-0", "1E+2", "1e400", "-1e-400", "4.9e-324", "007"]
NUMERALS += ["-INF", "Infinity", "nan", "0." + "0" * 400 + "1e401", "1e" + "9" * 30, "0.1"]
NUMERALS += ["9007199254740993", "2.2250738585072011e-308", "1.00000017881393432617187499"]
NUMERALS += ["1,5", "1_0", "0x10", "1e", "e5", ".", "-", "+-1", "1 2", "1.2.3", "nan(1)", " ", "１"]

READER = r"""
#include <clocale>
#include <cstdio>
#include <cstring>
#include "m.hpp"

int main(int count, char** texts) {
    if (!std::setlocale(LC_ALL, "") || *std::localeconv()->decimal_point != ',') return 1;
    for (int i = 1; i < count; ++i) {
        double number = 0;
        long long bits = 0;
        const bool is_number = m::detail::read_number(texts[i], number);
        std::memcpy(&bits, &number, sizeof bits);
        is_number ? std::printf("%lld\n", bits) : std::printf("refused\n");
    }
}
"""


def test_numbers_read_as_in_python_under_a_comma_locale(tmp_path, build):
    command = [needs.tool("localedef"), "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE"]
    if subprocess.run(command, capture_output=True).returncode:
        needs.absent("the sources of the locale de_DE are not installed")
    treegen.export(stump(Cut(0, 1.0)), tmp_path / "m.hpp")
    program = build(write(tmp_path / "reader.cpp", READER))
    german = os.environ | {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE"}
    printed = subprocess.check_output([program, *NUMERALS], env=german, text=True)
    numbers = map(number_in, NUMERALS)
    assert printed.split() == [
        "refused" if number is None else str(np.float64(number).view(np.int64))
        for number in numbers
    ]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("flag", ["-ffast-math", "-ffinite-math-only"])
def test_it_refuses_to_compile_without_nan(tmp_path, compiler, flag):
    treegen.export(stump(Cut(0, 1.0)), tmp_path / "m.hpp")
    command = [needs.tool(compiler), "-std=c++17", flag, "-E", tmp_path / "m.hpp"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode != 0
    assert "-fno-fast-math" in done.stderr


@pytest.mark.parametrize(
    ("stem", "namespace"),
    [
        ("my-model.v2", "my_model_v2"),
        ("2024", "model_2024"),
        ("int", "int_model"),
        ("模型", "model"),
    ],
)
def test_a_stem_that_is_no_namespace_is_sanitised_with_a_note(tmp_path, stem, namespace):
    path = tmp_path / f"{stem}.hpp"
    notes = treegen.export(HAZARDS["weather"](), path)
    assert notes == [f"{path}: the namespace is {namespace}"]
    assert f"\nnamespace {namespace} {{\n" in path.read_text(encoding="utf-8")


def test_the_default_style_goes_by_size(tmp_path):
    small = HAZARDS["soft_votes"]()
    large = replace(small, trees=small.trees * 200)
    for model, style in [(HAZARDS["weather"](), "nodes"), (small, "branches"), (large, "fast")]:
        treegen.export(model, tmp_path / "default.hpp", name="m")
        treegen.export(model, tmp_path / "named.hpp", name="m", style=style)
        assert (tmp_path / "default.hpp").read_bytes() == (tmp_path / "named.hpp").read_bytes()


def test_an_unknown_style_is_refused(tmp_path):
    with pytest.raises(treegen.TreegenError, match="Did you mean 'branches'"):
        treegen.export(HAZARDS["weather"](), tmp_path / "m.hpp", style="branch")


def test_branches_speak_in_the_models_own_names(tmp_path):
    treegen.export(HAZARDS["weather"](), tmp_path / "m.hpp", style="branches")
    assert "} else if (x.outlook == outlook::Rainy) {" in (tmp_path / "m.hpp").read_text()


@pytest.mark.parametrize("suffix", [".hpp", ".cpp"])
def test_an_older_standard_gets_one_error(tmp_path, suffix):
    path = tmp_path / f"m{suffix}"
    treegen.export(stump(Cut(0, 1.0)), path)
    command = [needs.tool("g++"), "-std=c++14", "-fsyntax-only", path]
    errors = subprocess.run(command, capture_output=True, text=True).stderr
    assert errors.count("error:") == 1
    assert "needs C++17" in errors


@pytest.mark.parametrize("flags", [["-fexec-charset=GBK"], ["-finput-charset=ISO-8859-1"]])
def test_another_character_set_stops_the_build(tmp_path, flags):
    features = (Feature("色泽", ("乌黑", "青绿")),)
    treegen.export(stump(Member(0, (1,)), (1, 0), features), tmp_path / "m.hpp", style="branches")
    command = [needs.tool("g++"), "-std=c++17", "-fsyntax-only", *flags, tmp_path / "m.hpp"]
    errors = subprocess.run(command, capture_output=True, text=True, errors="replace").stderr
    assert "static assertion failed" in errors


@pytest.mark.parametrize("style", ["nodes", "branches", "fast"])
def test_names_are_readable_and_none_ends_a_line(tmp_path, style):
    """In a two-byte code page, a character's last byte may take the line's end with it."""
    treegen.export(replace(shop(), trees=shop().trees * 200), tmp_path / "m.hpp", style=style)
    text = (tmp_path / "m.hpp").read_text(encoding="utf-8")
    assert '"青绿"' in text
    assert all(line[-1:].isascii() for line in text.splitlines())


@pytest.mark.thorough
def test_clang_takes_many_categories(tmp_path):
    features = (Feature("city", tuple(f"a city with a long name, {n}" for n in range(15_000))),)
    treegen.export(stump(Member(0, (1,)), (1, 0), features), tmp_path / "m.hpp")
    command = [needs.tool("clang++"), "-std=c++17", "-fsyntax-only", tmp_path / "m.hpp"]
    subprocess.run(command, check=True)
