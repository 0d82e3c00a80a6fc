from treegen.verification.compare import mismatches


def assert_agrees(model, outcomes):
    assert outcomes
    for outcome in outcomes:
        for wrong in mismatches(model, outcome):
            row = wrong.rows.argmax()
            raise AssertionError(
                f"{outcome.call}: {wrong.what} {wrong.found[row]!r}, not {wrong.expected[row]!r}, "
                f"for {outcome.rows[row].tolist()}"
            )
