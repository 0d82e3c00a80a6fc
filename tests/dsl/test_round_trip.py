import pytest

from support.hazards import HAZARDS
from support.random_models import random_model
from treegen.dsl.reader import parse_model
from treegen.exporters.text import render


def assert_round_trips(model):
    text = render(model).content
    again = parse_model(text.decode())
    assert again == model
    assert render(again).content == text


def test_random_models_lose_nothing():
    for seed in range(400):
        assert_round_trips(random_model(seed))


@pytest.mark.parametrize("name", HAZARDS)
def test_hazards_lose_nothing(name):
    assert_round_trips(HAZARDS[name]())
