"""Features' names as the members of `Input`."""

import re
import subprocess

import pytest

import treegen
from support import needs
from support.hazards import chain, regression
from treegen.exporters.cpp.syntax import feature_identifiers
from treegen.ir import Cut, Feature, Member

OWN = ["ID", "id", "BMI", "T", "S", "INT_RATE", "EDUCATION", "M_score", "Input", "std", "Label"]
OWN += ["vector", "sun", "_id", "lambda_", "num__age", "µg", "色泽", "a_b", "class_", "leaf", "x"]
CHANGED = {"class": "class__", "int": "int_", "EOF": "EOF_", "NAN": "NAN_", "errno": "errno_"}
CHANGED |= {"a b": "a_b_27", "2nd": "feature_2nd", "__LINE__": "LINE", "Größe (cm)": "Größe_cm"}


def test_a_members_name_does_not_depend_on_its_position():
    assert feature_identifiers(["age", "class"]) == ["age", "class_"]
    assert feature_identifiers(["class", "age"]) == ["class_", "age"]


@pytest.mark.parametrize(("style", "compiler"), [("nodes", "g++"), ("branches", "clang++")])
def test_a_member_has_its_features_own_name_where_cpp_allows(tmp_path, build, style, compiler):
    numbers = [*OWN, *CHANGED]
    features = (*map(Feature, numbers), Feature("Text", ("a", "b")), Feature("ZIP", ("a", "b")))
    tests = [Cut(column, 0.0) for column in range(len(numbers))]
    tests += [Member(len(numbers), (0,)), Member(len(numbers) + 1, (0,))]
    treegen.export(regression(chain(tests), features), tmp_path / "m.hpp", style=style)
    members = [*OWN, *CHANGED.values()]
    settings = "".join(f"in.{member} = {column};" for column, member in enumerate(members))
    source = f"""
        #include "m.hpp"
        int main() {{
            m::Input in;
            {settings} in.Text = "b"; in.ZIP = "c";
            double row[m::n_features];
            if (m::encode(in, row) != 1 || row[{len(numbers)}] != 1) return 1;
            for (int k = 0; k < {len(numbers)}; ++k) if (row[k] != k) return 2;
        }}
    """
    (tmp_path / "main.cpp").write_text(source, encoding="utf-8")
    subprocess.run([build(tmp_path / "main.cpp", compiler=compiler)], check=True)


def test_no_member_is_a_macro_of_the_standard_headers():
    headers = "algorithm atomic cerrno cfenv cfloat cinttypes climits clocale cmath csignal cstdio"
    source = "".join(f"#include <{name}>\n" for name in f"{headers} iostream thread".split())
    command = [needs.tool("g++"), "-std=gnu++17", "-dM", "-E", "-x", "c++", "-"]
    defined = subprocess.check_output(command, input=source, text=True)
    macros = re.findall(r"^#define (\w+)(?: |$)", defined, re.MULTILINE)
    assert "EOF" in macros
    assert not set(feature_identifiers(macros)) & set(macros)
