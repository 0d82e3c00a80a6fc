"""The tables and the reference answers that the learners are held to."""

import json

import numpy as np
import pandas as pd

from support import needs
from treegen.lower.multiway import branches

_KEPT_HERE = {
    **dict.fromkeys(["iris", "credit_g", "cpu"], "examples"),
    **dict.fromkeys(
        ["weather_numeric", "contact_lenses", "vote", "soybean", "glass"], "tests/data/tables"
    ),
}
_NUMBERED_CATEGORIES = {
    "breast_cancer": ["deg-malig"],
    "titanic": ["Pclass", "Survived"],
    "servo_uci": ["Pgain", "Vgain"],
}
_TARGETS = {"letter": "lettr", "titanic": "Survived", "california_housing": "median_house_value"}


def table(name):
    """As the references read it, with the target last."""
    if name == "weather":  # the references have it in Weka's spelling
        frame = pd.read_csv(needs.ROOT / "examples/weather.csv", dtype=str)
        return frame.map(str.lower).assign(windy=frame["windy"].str.upper())
    if name in _KEPT_HERE:
        path = needs.ROOT / _KEPT_HERE[name] / f"{name}.csv"
    else:
        path = needs.data_file(f"tables/{name}.csv")
    text = dict.fromkeys([*_NUMBERED_CATEGORIES.get(name, []), "windy"], str)
    frame = pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""])
    target = _TARGETS.get(name, frame.columns[-1])
    return frame[[*frame.columns.drop(target), target]]


def noisy_table(seed, rows=600, blanks=0.15, n_classes=3):
    """Three numbers with ties, three categories, and a class that follows them loosely."""
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(rows, 3)).round(1)
    codes = rng.integers(0, [2, 4, 7], (rows, 3))
    signal = numbers[:, 0] * (codes[:, 0] - 0.3) + np.sin(codes[:, 2] * 2.0) + (codes[:, 1] == 2)
    signal += np.abs(numbers[:, 1]) + rng.normal(scale=0.5, size=rows)
    frame = pd.DataFrame(numbers, columns=["n0", "n1", "n2"])
    frame[["c0", "c1", "c2"]] = np.array(list("abcdefg"))[codes]
    frame = frame.mask(rng.random(frame.shape) < blanks)
    if n_classes is None:
        return frame.assign(y=signal)
    return frame.assign(y=[f"k{code}" for code in pd.qcut(signal, n_classes, labels=False)])


def reference(tool, name):
    path = needs.ROOT / f"tests/data/reference/{tool}.json"
    sets = json.loads(path.read_text("utf-8"))["sets"] if path.exists() else {}
    if name not in sets:
        sets = json.loads(needs.data_file(f"reference/{tool}.json").read_text("utf-8"))["sets"]
    return sets[name]


def cross_predictions(frame, train):
    """With the references' ten folds, in which every fold knows the whole table's categories."""
    text = [name for name in frame if frame[name].dtype.kind not in "if"]
    frame = frame.astype(dict.fromkeys(text, "category"))
    fold = np.empty(len(frame), int)
    fold[np.random.default_rng(0).permutation(len(frame))] = np.arange(len(frame)) % 10
    predicted = np.empty(len(frame), object)
    for number in range(10):
        predicted[fold == number] = train(frame[fold != number]).predict(frame[fold == number])
    return predicted


def as_stored(threshold, precision):
    """The nearest float, or the next if its shortest decimal is below the threshold."""
    nearest = np.dtype(precision).type(threshold)
    return nearest if float(str(nearest)) >= threshold else np.nextafter(nearest, nearest + np.inf)


def differences_from_j48(model, root):
    """Walk both trees. J48's empty leaves are our `else`."""
    tree, found = model.trees[0], []
    waiting = [(0, root, "root")]
    while waiting:
        node, theirs, path = waiting.pop()
        if tree.is_leaf[node] or "children" not in theirs:
            ours = tree.leaves.class_weights[tree.leaf_number[node]]
            if not tree.is_leaf[node] or "children" in theirs:
                found.append(f"{path}: only one tree splits")
            elif "printed" in theirs:  # the weight and the errors, to two decimals
                if not np.allclose(
                    [ours.sum(), ours.sum() - ours.max()], theirs["printed"], rtol=0, atol=0.00501
                ):
                    found.append(f"{path}: weights {ours}, not {theirs['printed']}")
            elif not np.allclose(ours, theirs["weights"], rtol=0, atol=1e-5):
                found.append(f"{path}: weights {ours}, not {theirs['weights']}")
            continue
        test = tree.condition(node)
        feature = model.features[test.feature]
        if feature.name != theirs["attribute"]:
            found.append(f"{path}: {feature.name}, not {theirs['attribute']}")
        elif feature.categories is None:
            if as_stored(theirs["threshold"], model.precision) != test.threshold:
                found.append(f"{path}: threshold {test.threshold}, not {theirs['threshold']}")
            sides = zip((node + 1, tree.false_child[node]), theirs["children"], "<>", strict=True)
            waiting += [(child, other, f"{path}/{side}") for child, other, side in sides]
        else:
            named = branches(tree, node)[:-1]
            ours = {feature.categories[test.members[0]]: child for test, child in named}
            pairs = zip(theirs["values"], theirs["children"], strict=True)
            filled = {value: child for value, child in pairs if any(child.get("weights", [1]))}
            if ours.keys() != filled.keys():
                found.append(f"{path}: branches {list(ours)}, not {list(filled)}")
            waiting += [(ours[v], filled[v], f"{path}/{v}") for v in ours.keys() & filled.keys()]
    return found
