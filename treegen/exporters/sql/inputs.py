"""The user's columns as tests read them: a double or a bytewise text, and NULL for missing.

A cell means what it means to `runtime.cells`, as far as SQL can follow it.
"""

from collections import Counter

from treegen.exporters.inputs import InputMember
from treegen.exporters.sql.dialects import Dialect
from treegen.ir.features import UNSEEN_CODE
from treegen.runtime.cells import TRUTH, number_in


def input_value(dialect: Dialect, member: InputMember, cell: str) -> str:
    if member.kind == "text":
        return _category(dialect, member, cell)
    if member.kind != "boolean":
        return dialect.without_nan.format(dialect.as_number.format(cell))
    word = f"LOWER({dialect.trimmed.format(dialect.as_text.format(cell))})"
    return _case(
        [
            (dialect.is_number.format(cell), _any_number(dialect, cell)),
            (f"{word} IN ('true', '1', '1.0')", "1"),
            (f"{word} IN ('false', '0', '0.0')", "0"),
            (f"{word} NOT IN ('', 'nan')", "-1"),
        ]
    )


def _category(dialect: Dialect, member: InputMember, cell: str) -> str:
    texts, others = member.categories, member.other_spellings
    whole = dialect.as_text.format(cell)
    trimmed = dialect.bytewise.format(dialect.trimmed.format(whole))
    arms = []
    if dialect.truth_as_text and all(text.strip().lower() in TRUTH for text in texts):
        trimmed = dialect.trimmed.format(dialect.as_text.format(dialect.truth_as_text.format(cell)))
    if numerals := _numerals(texts):
        number = _any_number(dialect, cell)
        spelt = "".join(
            f"\n    WHEN {dialect.threshold(value)} THEN {dialect.text(text)}"
            for value, text in numerals.items()
        )
        unseen = f"NULLIF(LOWER({whole}), 'nan')"
        arms.append(
            (dialect.is_number.format(cell), f"CASE {number}{spelt}\n    ELSE {unseen} END")
        )
    if exact := [text for text in texts if text != text.strip() or text in others]:
        arms.append((f"{whole} IN ({', '.join(map(dialect.text, exact))})", whole))
    value = f"NULLIF({trimmed}, '')"
    if others:
        spellings = "".join(
            f"\n  WHEN {dialect.text(spelling)} THEN "
            + (whole if code == UNSEEN_CODE else dialect.text(texts[int(code)]))
            for spelling, code in others.items()
        )
        value = f"CASE {trimmed}{spellings}\n  ELSE {value}\nEND"
    return dialect.bytewise.format(_case(arms, value) if arms else value)


def _numerals(texts: list[str]) -> dict[float, str]:
    """A numeric column holds the category "007" as 7, and casts "2" to the text 2.0."""
    numbers = {text: number_in(text) for text in texts}
    counts = Counter(numbers.values())
    return {
        number: text
        for text, number in numbers.items()
        if number is not None and abs(number) < 2**53 and counts[number] == 1
    }


def _any_number(dialect: Dialect, cell: str) -> str:
    return dialect.without_nan.format((dialect.any_as_number or dialect.as_number).format(cell))


def _case(arms: list[tuple[str, str]], otherwise: str = "") -> str:
    lines = [f"WHEN {condition} THEN {value}" for condition, value in arms]
    lines += ["ELSE " + otherwise.replace("\n", "\n  ")] if otherwise else []
    return "CASE\n  " + "\n  ".join(lines) + "\nEND"
