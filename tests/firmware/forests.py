"""The two forests by which the header's size is judged."""

from functools import cache

from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split


@cache
def forest(name):
    """A forest fitted to 70% of one of scikit-learn's own sets, and the other rows."""
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    X_train, X_test, y_train, _ = train_test_split(X, y, test_size=0.3, random_state=0)
    return RandomForestClassifier(10, max_depth=8, random_state=0).fit(X_train, y_train), X_test
