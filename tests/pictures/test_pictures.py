import re
from xml.etree import ElementTree

import pytest

import treegen
from support import needs
from support.hazards import HAZARDS, NASTY, chain, regression, stump
from support.random_models import random_model
from treegen.exporters.picture.files import render_dot, render_svg
from treegen.ir import Cut, Feature, Member
from treegen.ir.conditions import is_missing

SVG = "{http://www.w3.org/2000/svg}"


def drawn(model, **options):
    needs.tool("dot")
    return ElementTree.fromstring(render_svg(model, **options).content)


def texts(element):
    return [each.text for each in element.iter(f"{SVG}text")]


def groups(picture, kind):
    """Each node's or edge's lines of text, by its name."""
    found = (each for each in picture.iter(f"{SVG}g") if each.get("class") == kind)
    return {each.find(f"{SVG}title").text: texts(each) for each in found}


def test_a_multiway_split_is_one_split():
    picture = drawn(HAZARDS["weather"]())
    assert groups(picture, "node")["t0_0"] == ["outlook", "n = 14"]
    edges = groups(picture, "edge")
    from_root = [words for name, words in edges.items() if name.startswith("t0_0->")]
    assert sorted(from_root) == [["Overcast"], ["Rainy"], ["Sunny"], ["other", "or missing"]]


def test_a_bar_shows_the_class_shares():
    root = render_dot(HAZARDS["weather"](), max_depth=0).content.decode().split("t0_0")[1]
    no, yes = map(int, re.findall(r'<td bgcolor="#\w+" width="(\d+)"', root))
    assert no / (no + yes) == pytest.approx(5 / 14, abs=0.01)


@pytest.mark.parametrize(
    ("condition", "on_true", "on_false"),
    [
        (Cut(0, 1.5), ["≤ 1.5"], ["> 1.5", "or missing"]),
        (Cut(0, 1.5, negated=True, missing=True), ["> 1.5", "or missing"], ["≤ 1.5"]),
        (Cut(0, 59.99999999999999), ["< 60"], ["≥ 60", "or missing"]),
        (is_missing(0, categorical=False), ["missing"], ["not missing"]),
        (Member(1, (0,), missing=True), ["p", "or missing"], ["q, r", "or unseen"]),
        (Member(1, (0, 1), negated=True), ["r", "or unseen"], ["p, q", "or missing"]),
    ],
)
def test_each_branch_says_what_takes_it(condition, on_true, on_false):
    model = stump(condition, features=(Feature("x"), Feature("c", ("p", "q", "r"))))
    assert groups(drawn(model), "edge") == {"t0_0->t0_1": on_true, "t0_0->t0_2": on_false}


def test_users_text_stays_text():
    names = [each for each in NASTY if each.isprintable()]
    names += [r"\N \G \l", "&amp; &#60;", "<script>", "]]>", "</b></td>"]
    model = regression(chain(Cut(n, 0.0) for n in range(len(names))), tuple(map(Feature, names)))
    assert set(names) <= set(texts(drawn(model)))
    assert r'"\u202eevil"' in texts(drawn(HAZARDS["nasty_names"]()))


def test_a_very_long_name_is_cut():
    lines = groups(drawn(stump(Cut(0, 1.0), features=(Feature("色" * 4_000),))), "node")["t0_0"]
    assert 0 < "".join(lines).count("色") < 300


@pytest.mark.parametrize("seed", range(15))
def test_random_models_show_every_leaf(seed):
    model = random_model(seed, max_leaves=6)
    picture = drawn(model)
    parents = {name.split("->")[0] for name in groups(picture, "edge")}
    leaves = set(groups(picture, "node")) - parents
    assert len(leaves) == sum(len(tree.leaves) for tree in model.trees)


def test_max_depth_folds_what_is_below():
    nodes = groups(drawn(HAZARDS["deep_chain"](), max_depth=1), "node")
    assert nodes["t0_2"] == ["… 1,500 leaves", "0.1 to 150"]
    assert len(nodes) == 3


def test_a_large_svg_is_cut_with_a_note_but_a_dot_file_is_whole(monkeypatch):
    needs.tool("dot")
    monkeypatch.setattr("treegen.exporters.picture.files._SVG_NODES", 21)
    model = HAZARDS["deep_chain"]()
    assert render_svg(model).notes == ("drawn to depth 10; --max-depth chooses another",)
    assert render_dot(model).content.count(b" -> ") == 3000
    assert "the first 10 of 2,000 trees" in texts(drawn(HAZARDS["many_stumps"]()))


def test_an_svg_that_would_take_minutes_is_refused():
    with pytest.raises(treegen.TreegenError, match="lower --max-depth"):
        render_svg(regression(chain(Cut(0, float(n)) for n in range(3000))), max_depth=9999)


@pytest.mark.parametrize("max_depth", [-1, 1.5, "3"])
def test_a_bad_depth_is_refused(max_depth):
    with pytest.raises(treegen.TreegenError, match="max_depth"):
        render_dot(HAZARDS["weather"](), max_depth=max_depth)


def test_without_graphviz(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    model = HAZARDS["weather"]()
    with pytest.raises(treegen.TreegenError, match="needs Graphviz"):
        treegen.export(model, tmp_path / "m.svg")
    (text,) = model._repr_mimebundle_().values()
    assert 'outlook == "Overcast" -> "Yes"' in text


@pytest.mark.parametrize("name", ["weather", "deep_nesting", "many_stumps"])
def test_a_notebook_gets_a_small_picture(name):
    needs.tool("dot")
    view = HAZARDS[name]()._repr_mimebundle_()
    assert 0 < len(groups(ElementTree.fromstring(view["image/svg+xml"]), "node")) <= 52
    assert len(view["text/plain"].splitlines()) <= 52
