from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.hazards import HAZARDS, chain, stump
from support.random_models import random_model
from support.texts import FORMAT_1, FORMAT_2, assert_round_trips, parse_model
from treegen.dsl.reader import read_model
from treegen.dsl.statements import ENSEMBLE_WORDS, HEADER_WORDS
from treegen.exporters.text.file import render
from treegen.ir import Cut, Feature, Leaves, Member, Model, Sum, Tree
from treegen.ir.conditions import NumberOperator, combine, compare
from treegen.lower.notation import RESERVED_WORDS

OTHER_WORDS = [
    "tree",
    "for",
    "number",
    "weight",
    "NAME",
    "infé",
    "true_",
    "inf·",
    "true·",
    "e5",
    "कीमत",
]


def test_random_models_lose_nothing():
    for seed in range(400):
        assert_round_trips(random_model(seed))


@pytest.mark.parametrize("name", HAZARDS)
def test_hazards_lose_nothing(name):
    assert_round_trips(HAZARDS[name]())


@pytest.mark.parametrize(
    "word", [*HEADER_WORDS, *ENSEMBLE_WORDS, *sorted(RESERVED_WORDS), *OTHER_WORDS]
)
def test_any_word_can_name_a_feature_and_a_target(word):
    condition = combine("and", [Cut(0, 1.0), Cut(0, 0.0, negated=True)])
    both = Tree.from_preorder([condition, None, None], Leaves.of_scores([[1, 2], [3, 4]], [5, 6]))
    one = Tree.from_preorder([None], Leaves.of_scores([1]))
    assert_round_trips(Model((Feature(word),), (word, "z"), None, (both, one), sums=(Sum((1, 2)),)))


@given(
    st.lists(
        st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1),
        min_size=2,
        max_size=2,
        unique=True,
    )
)
def test_any_text_can_be_a_name_a_category_and_a_class(texts):
    features = (Feature(texts[0], tuple(texts)),)
    assert_round_trips(stump(Member(0, (1,)), tuple(texts), features))


@given(
    st.floats(allow_nan=False),
    st.sampled_from(["float32", "float64"]),
    st.sampled_from(get_args(NumberOperator)),
)
def test_any_comparison_reads_back(value, precision, operator):
    assert_round_trips(stump(compare(0, operator, value, precision), precision=precision))


@pytest.mark.parametrize("path", FORMAT_1 + FORMAT_2, ids=lambda path: path.stem)
def test_what_a_person_wrote_reads_back(path):
    assert_round_trips(read_model(path))


def test_weights_that_round_to_one_share_read_back():
    weights = [[1.9, np.nextafter(1.9, 2), third] for third in np.linspace(0.1, 1.5, 40)]
    leaves = Leaves.of_class_weights(weights)
    assert set(leaves.scores.argmax(axis=1)) == {0, 1}
    tree = Tree.from_preorder(chain([Cut(0, 0.0)] * 39), leaves)
    assert_round_trips(Model((Feature("x"),), ("y",), ("a", "b", "c"), (tree,)))


def test_one_class_with_scores_is_not_taken_for_a_label():
    tree = Tree.from_preorder([None], Leaves.of_scores([1]))
    assert_round_trips(Model((Feature("x"),), ("y",), (1,), (tree,)))


def test_sixty_rules_stay_sixty_rules():
    assert render(HAZARDS["sixty_rules"]()).content.count(b"if a <") == 60


def test_the_layout_is_that_of_the_manual():
    text = FORMAT_1[0].with_name("binary.tree").read_text()
    written = render(parse_model(text)).content.decode()
    start = "format 1\nprecision float64  # 2 trees follow\n"
    assert written == text.replace("format 1\n", start) + "\n# end of the model\n"
