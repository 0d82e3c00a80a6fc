import re

import pytest

import treegen
from support.learning import table


def trace(name, **options):
    reports = []
    model = treegen.train(table(name), trace=True, report=reports.append, **options)
    assert model == treegen.train(table(name), **options)
    return re.sub(" +", " ", reports[0].trace)


@pytest.mark.parametrize(
    ("name", "algorithm", "lines"),
    [
        # Quinlan's weather table, as Witten and Frank work it.
        ("weather", "id3", ["outlook 0.247 <- chosen", "temperature 0.571", "humidity 0.971 <-"]),
        ("weather", "id3", ['outlook == "sunny" and humidity == "high": "no" 3, entropy 0.000']),
        ("weather", "c4.5", ["outlook 0.247 1.577 0.156 <- chosen", "windy 0.048 0.985 0.049"]),
        # Overcast days are pure, and the other ten are five and five: 10/14 x 1/2.
        ("weather", "cart", ['"yes" 9, gini 0.459', "0.357 <- chosen"]),
        ("watermelon3", "id3", ["密度 <= 0.3815 0.262", "含糖率 <= 0.126 0.349", "纹理 0.381 <-"]),
    ],
)
def test_the_candidates_have_the_books_figures(name, algorithm, lines):
    text = trace(name, algorithm=algorithm)
    for line in lines:
        assert line in text


def test_a_regressions_gain_is_the_variance_removed():
    frame = table("cpu")
    gain = float(re.search(r"(\S+) <- chosen", trace("cpu", max_depth=1))[1])
    stump = treegen.train(frame, max_depth=1)
    assert gain == pytest.approx(stump.predict(frame).var(), rel=1e-5)
