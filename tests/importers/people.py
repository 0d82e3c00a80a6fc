"""A messy frame, and the comparison of a model with the object that it came from."""

import numpy as np
import pandas as pd

NUMBERS = ["age", "income", "balance"]
TEXTS = ["job", "city"]


def people(count, *, later=False):
    """`later` rows have jobs and cities that the others lack."""
    random = np.random.default_rng(later)

    def some_missing(values):
        return pd.Series(values).mask(random.random(count) < 0.1)

    jobs = ["Sales", "IT", "HR", "Law", "Farm", "Art"] + ["Pilot"] * later
    X = pd.DataFrame(
        {
            "age": random.integers(18, 80, count),
            "income": some_missing(random.lognormal(8, 1, count).round()),
            "balance": some_missing(random.normal(1, 3, count).round(1)),
            "job": some_missing(random.choice(jobs, count)),
            "city": some_missing(
                [f"c{n}" for n in random.geometric(0.3, count).clip(max=9 + later)]
            ),
            "rooms": random.integers(0, 5, count),
            "rate": random.choice([0.5, 1.0, 2.5], count),
            "owner": random.random(count) < 0.4,
            "score": random.choice([-999, *range(6)], count),
            "plan": random.choice(["?", "gold", "free", "free"], count),
        }
    )
    signs = [
        X["age"] > 45,
        X["income"].fillna(1e9) > 4000,
        X["balance"].fillna(-9).abs() < 2,
        X["job"].isin(["Sales", "Law"]) | X["job"].isna(),
        X["city"].isin(["c1", "c4"]),
        X["rooms"] % 2 == 0,
        X["rate"] == 1,
        X["owner"],
        X["score"].isin([-999, 5]),
        X["plan"] == "gold",
    ]
    return X, (sum(signs) + random.normal(0, 0.5, count) > 4.3).astype(int)


def assert_same(model, fitted, X):
    np.testing.assert_allclose(model.predict_proba(X), fitted.predict_proba(X), atol=1e-6, rtol=0)
    assert (model.predict(X) == np.ravel(fitted.predict(X))).all()
