"""What the exporter writes, without compiling it."""

from dataclasses import replace

import numpy as np
import pytest

from support.hazards import HAZARDS, chain, regression
from support.kernel_models import KERNEL_MODELS, random_tests, random_tree
from treegen.exporters.cpp.fast import core
from treegen.exporters.cpp.fast.plan import make_plan
from treegen.ir import Cut, Feature, Member


def text_of(model):
    parts = core(replace(model, trees=model.trees * 2))  # one tree alone needs no keys
    return parts.model + parts.machinery


def test_only_what_the_model_uses_is_written():
    numbers, categories = (text_of(HAZARDS[name]()) for name in ("deep_chain", "weather"))
    for word in ("n_masks", "category_key", "bits[", "Prefetcher"):
        assert word not in numbers
    assert "category_key" in categories
    assert "search_cuts" not in categories


def test_the_same_model_gives_the_same_text():
    assert core(KERNEL_MODELS["mixed_trees"]()) == core(KERNEL_MODELS["mixed_trees"]())


@pytest.mark.parametrize(
    ("missing_left", "key", "missing_bit"),
    [((False, False), 2, 0), ((True, True), 0, 0), ((False, True), 1, 0), ((True, False), 4, 4)],
)
def test_nan_has_a_key_of_its_own_only_if_it_is_like_no_number(missing_left, key, missing_bit):
    cuts = [Cut(0, t, missing=left) for t, left in zip((-1.0, 1.0), missing_left, strict=True)]
    keys = make_plan(regression(chain(cuts))).keys
    assert (keys.numbers[0].missing_key, keys.missing_bit) == (key, missing_bit)


def test_small_sets_of_a_huge_list_do_not_grow_with_the_list():
    features = (Feature("id", tuple(range(100_000))),)
    model = regression(chain(Member(0, (n, 99_999 - n)) for n in range(1000)), features)
    walk = make_plan(model).walk
    assert walk.nodes.nbytes + len(walk.bits) < 100 * 1000


@pytest.mark.parametrize("n_features", [10, 100, 500, 3000, 40_000])
def test_the_stack_is_bounded_however_wide_the_model(n_features):
    rng = np.random.default_rng(0)
    features = tuple(Feature(f"x{n}") for n in range(n_features))
    test = random_tests(rng, features)
    trees = tuple(random_tree(rng, size, test) for size in [300, *[20] * 300])
    assert make_plan(replace(regression([None], features), trees=trees)).stack_kib <= 124
