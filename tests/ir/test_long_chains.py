"""The reference evaluator takes many rows down a long list of rules in its own way."""

import numpy as np

from support.texts import parse_model
from treegen.ir import evaluate


def test_each_row_stops_at_the_first_rule_that_holds():
    rules = [f"    if x < {n}:\n        return {n}\n" for n in range(250)]
    rules[120] = "    if x < 120:\n        if z > 0:\n            return 120\n        return -120\n"
    rules[200] = "    if x < 200 or (x is missing and z > 0):\n        return 200\n"
    header = "format 1\nfeature x: number\nfeature z: number\ntarget y: number\ntree:\n"
    model = parse_model(header + "".join(rules) + "    return -1\n")
    rows = np.array([[x, z] for x in [*range(260), np.nan] for z in (0, 1)])
    expected = [x + 1 if x < 249 else -1 for x in range(260) for _ in (0, 1)] + [-1, 200]
    expected[2 * 119] = -120
    assert evaluate.raw_scores(model, evaluate.leaves(model, rows))[:, 0].tolist() == expected
