import numpy as np

from treegen.ir import Link, evaluate
from treegen.verification.compare import mismatches


def assert_agrees(model, outcomes):
    assert outcomes
    for outcome in outcomes:
        leaves = evaluate.leaves(model, outcome.rows)
        for wrong in mismatches(model, outcome, leaves):
            row = wrong.rows.argmax()
            raise AssertionError(
                f"{outcome.call}: {wrong.what} {wrong.found[row]!r}, not {wrong.expected[row]!r}, "
                f"for {outcome.rows[row].tolist()}"
            )
        _assert_as_promised(model, outcome, leaves)


def _assert_as_promised(model, outcome, leaves):
    """docs/exactness.md again, without `verify`'s code, which could be too lenient."""
    if outcome.leaves is not None:
        np.testing.assert_array_equal(outcome.leaves, leaves)
    if outcome.error_bound:
        return
    raw = evaluate.raw_scores(model, leaves)
    if outcome.raw is not None:
        np.testing.assert_array_equal(outcome.raw, raw)
    if outcome.outputs is not None:
        outputs = evaluate.outputs(model, raw)
        np.testing.assert_allclose(outcome.outputs, outputs, rtol=1e-12, atol=1e-12)
    if outcome.labels is not None and isinstance(model.costed_output, Link):
        assert list(outcome.labels) == evaluate.predictions(model, raw).tolist()
