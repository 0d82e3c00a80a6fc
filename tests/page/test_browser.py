"""The page as its reader meets it, in one headless Chromium."""

import json
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import treegen
from support.every_model import format_1_models, format_2_models, rows_of
from support.hazards import chain, regression
from support.needs import tool
from support.texts import parse_model
from treegen.exporters.picture.sketch import plain
from treegen.ir import Cut, evaluate
from treegen.lower.notation import name_text

pytestmark = [pytest.mark.thorough, pytest.mark.xdist_group("browser")]

LOAN = treegen.load(Path(__file__).with_name("loan.tree"))
OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@pytest.fixture(scope="module")
def browser():
    program = tool("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a model's page. An error in a script, or any further request, fails the test."""
    page, faults, numbers = browser.new_page(offline=True), [], count()
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda asked: asked.is_navigation_request() or faults.append(asked.url))

    def opened(model):
        path = tmp_path / f"{next(numbers)}.html"
        treegen.export(model, path)
        page.goto(path.as_uri())
        return page

    yield opened
    page.close()
    assert not faults


def texts(page, selector):
    return [" ".join(each.split()) for each in page.locator(selector).all_inner_texts()]


def test_it_shows_the_policy_the_comments_and_the_shares(visit):
    page = visit(LOAN)
    assert texts(page, ".policy li") == [
        'Proven income is missing implies risk == "bad"',
        '"bad" predicted as "good": 5',
        'rent = table region {"north": 900, "south": 600} else 750',
        "burden = (debt + rent) / income",
    ]
    assert texts(page, ".comment") == [
        "monthly repayments, in euros",
        "Lending policy: never above 60% of income, and never without one.",
    ]
    rows = texts(page, ".branch")
    assert rows[0] == "All rows 89% good, 11% bad n = 702"
    assert rows[1].endswith("100% bad decision")
    assert rows[6] == 'if history == "none" → "bad" 68% good, 32% bad 14 of 44'  # by its costs
    assert "weighted" not in page.inner_text("body")


@pytest.mark.parametrize("weighting", [{"class_factors": (1, 2)}, {"row_weight": "exposure"}])
def test_weighted_figures_say_so(visit, weighting):
    page = visit(replace(LOAN, **weighting))
    assert texts(page, ".evidence")[:3] == ["n = 702 weighted", "decision", "n = 118 weighted"]
    assert page.inner_text("#outputs").count("weighted") == 2


def test_the_answer_and_its_path_follow_each_key(visit):
    page = visit(LOAN)
    assert texts(page, "#feature-2 option") == ["(missing)", "north", "south", "(any other value)"]
    page.get_by_label("debt").focus()
    for keys in ("450", "280", "n"):
        page.keyboard.type(keys)
        page.keyboard.press("Tab")
    assert texts(page, "#answer") == ["bad"]
    page.get_by_label("income").press("End")
    page.keyboard.type("0\n")
    assert texts(page, "#answer, #outputs li > :last-child") == ["good", "91.5%", "8.5%"]
    assert texts(page, "#path li") == [
        "no burden > 0.6 or burden is missing",
        'no history == "late"',
        "yes burden > 0.4",
        'no history == "none"',
        '→ "good" at leaf 4',
    ]
    assert texts(page, ".taken .rule") == ["All rows", "else if burden > 0.4", 'else → "good"']


def test_what_is_not_a_number_gets_no_answer(visit):
    page = visit(LOAN)
    page.get_by_label("income").fill("2,800")
    page.get_by_label("debt").fill("450")
    assert page.inner_text("#answer").startswith("income needs a number")
    assert texts(page, ".taken, #outputs li, #path:visible") == []
    page.get_by_label("income").fill("2800")
    assert texts(page, "#answer") == ["bad"]


def test_the_tree_works_by_keyboard_and_by_mouse(visit):
    page = visit(LOAN)
    page.get_by_text("Fold all", exact=True).focus()
    late = 'else if history == "late"'
    for keys, focused in [
        (["Enter", "Tab"], "All rows"),
        (["ArrowDown", "ArrowDown"], f"{late} 2 leaves"),
        (["ArrowRight"], late),
        (["ArrowRight"], 'if burden > 0.3 → "bad"'),
        (["ArrowLeft", "Space"], f"{late} 2 leaves"),
        (["End", "ArrowUp"], "else if burden > 0.4 2 leaves"),
        (["Shift+Tab", "Tab"], "else if burden > 0.4 2 leaves"),
        (["Home", "Enter"], "All rows 6 leaves, with comments"),
    ]:
        for key in keys:
            page.keyboard.press(key)
        assert texts(page, ":focus > .rule") == [focused]
    page.get_by_text("All rows").click()
    assert page.get_by_role("treeitem").count() == 5


def balanced(low, high):
    if high - low == 1:
        return [None]
    middle = (low + high) // 2
    return [Cut(0, middle - 0.5), *balanced(low, middle), *balanced(middle, high)]


LARGE = {
    "balanced": balanced(0, 5000),
    "long": chain([Cut(0, n + 0.5) for n in range(4999)]),
    "deep": [Cut(0, n + 0.5) for n in reversed(range(3999))] + [None] * 4000,
}


@pytest.mark.parametrize("shape", LARGE)
def test_a_large_tree_is_drawn_in_part_and_any_leaf_can_be_reached(visit, shape):
    page = visit(regression(LARGE[shape]))
    assert 1 < page.locator(".branch").count() <= (40 if shape == "deep" else 500)
    page.fill("#feature-0", "3210")
    assert texts(page, "#answer") == ["321"]
    page.click("#find")
    assert texts(page, ":focus b") == ["321"]
    page.click("#unfold")
    page.locator(".branch").first.press("Home")
    page.click("#later")
    assert page.get_attribute(":focus", "data-index") == "500"
    page.keyboard.press("End")
    assert texts(page, ":focus b") == ["399.9" if shape == "deep" else "499.9"]


def test_an_ensemble_shows_one_tree_and_the_whole_answer(visit):
    tree = "tree:\n  if x > {0}:\n    return {0}\n  return 0\n"
    trees = "".join(map(tree.format, (1, 20, 300)))
    page = visit(parse_model(f"format 1\nfeature x: number\ntarget y: number\nbase 0.5\n{trees}"))
    page.fill("#feature-0", "25")
    for number, path in enumerate(["yes x > 1", "yes x > 20", "no x > 300"]):
        page.select_option("#which", index=number)
        assert texts(page, "#answer, #path li:first-child") == ["21.5", path]
        assert page.locator(".branch").count() == 3


FILL = """rows => rows.map((row) => {
  for (const [position, value] of row) {
    const control = document.getElementById(`feature-${position}`);
    control.value = value;
    control.dispatchEvent(new Event("input", { bubbles: true }));
  }
  return ["#answer", "#path li:last-child"].map((each) => document.querySelector(each).textContent);
})"""


def entry(feature, code):
    if np.isnan(code):
        return ""
    if feature.categories is None:
        return repr(float(code))
    position = int(feature.positions(code))
    if position < len(feature.categories):
        return str(position)
    return None if feature.kind == "boolean" else "unseen"


def test_the_form_agrees_with_the_reference_on_edge_rows(visit):
    models = [
        model
        for model in (format_1_models() | format_2_models()).values()
        if len(model.features) < 15 and len(model.trees[0]) < 200 and not model.requirements
    ]
    for model in models[::3]:
        rows = rows_of(model)[::8]
        entries = [[(n, entry(model.features[n], x[n])) for n in model.used_features] for x in rows]
        kept = [n for n, row in enumerate(entries) if all(cell is not None for _, cell in row)]
        shown = visit(model).evaluate(FILL, [entries[n] for n in kept])
        leaves = evaluate.leaves(model, rows[kept])
        raw = evaluate.raw_scores(model, leaves)
        assert [int(path.split()[-1]) for _, path in shown] == leaves[:, 0].tolist()
        if model.classes:
            labels = [model.classes[n] for n in evaluate.class_positions(model, raw)]
            assert [answer for answer, _ in shown] == [plain(each) or '""' for each in labels]
        elif model.n_outputs == 1:
            values = [float(answer) for answer, _ in shown]
            np.testing.assert_allclose(values, evaluate.outputs(model, raw)[:, 0], rtol=1e-12)


def model_full_of(text):
    name, label, other = name_text(text), json.dumps(text), name_text(text + "2")
    return parse_model(f"""\
format 2  # {text}
feature {name}: {{{label}, "b"}}  # {text}
feature {name_text(text + "3")}: number
target {name_text(text + "4")}: {{{label}, "b"}}
cost {label} predicted as "b": 2  # {text}
let {other} = table {name} {{{label}: 1}} else 0
require {name} == {label} implies probability({label}) >= 1  # {text}
tree:  # {text}
    if {name} == {label} and {other} > 0:  # {text}
        return {label}
    return "b"
""")


@pytest.mark.parametrize(
    "text",
    [
        "</script><u>x</u></title></style>",
        "<!--<script>",
        '"\'><u class="x">&amp; `${1}` {{ 1 }} \\',
        "שלום",
    ],
)
def test_text_stays_text(visit, text):
    page = visit(model_full_of(text))
    page.select_option("#feature-0", index=1)
    assert page.locator("u").count() == 0
    assert set(texts(page, "#answer, label, .comment, option[value='0']")) == {text}
    assert page.locator(".comment").count() == 6


def test_no_text_can_reorder_a_line(visit):
    page = visit(model_full_of("a\u202eb"))
    assert "\u202e" not in page.content()
    assert set(texts(page, ".comment")) == {"a\\u202eb"}
    page = visit(model_full_of("שלום"))
    pieces = page.locator("#path li:first-child bdi").all()
    lefts = [piece.bounding_box()["x"] for piece in pieces[:2]]
    assert lefts == sorted(lefts)


def test_it_fits_a_phone(visit):
    for model in (LOAN, model_full_of("W" * 200), regression(LARGE["deep"][3950:4049])):
        page = visit(model)
        page.set_viewport_size({"width": 320, "height": 640})
        page.click("#unfold")
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
