"""The user's columns as tests read them: a double or a bytewise text, and NULL for missing.

A cell means what it means to `runtime.cells`, as far as SQL can follow it.
"""

from collections import Counter
from collections.abc import Iterable

from treegen.exporters.inputs import InputMember
from treegen.exporters.printer import filled
from treegen.exporters.sql.dialects import Dialect
from treegen.exporters.sql.stages import indented
from treegen.ir.features import UNSEEN_CODE
from treegen.runtime.cells import TRUTH, number_in

_LONGEST_SWITCH = 8


def input_value(dialect: Dialect, member: InputMember, cell: str) -> str:
    if member.kind == "text":
        return _category(dialect, member, cell)
    if member.kind != "boolean":
        return dialect.without_nan.format(dialect.as_number.format(cell))
    whole = dialect.as_text.format(cell)
    word = f"LOWER({dialect.trimmed.format(whole)})"
    codes = {"true": "1", "1": "1", "1.0": "1", "false": "0", "0": "0", "0.0": "0"}
    spelt = _switch(dialect, word, codes | {"": "NULL", "nan": "NULL"}, "-1")
    return _case(
        [
            (dialect.is_number.format(cell), _any_number(dialect, cell)),
            (f"{whole} = 'true'", "1"),
            (f"{whole} = 'false'", "0"),
            (f"{cell} IS NOT NULL", spelt),
        ]
    )


def _category(dialect: Dialect, member: InputMember, cell: str) -> str:
    texts, whole = member.categories, dialect.as_text.format(cell)
    arms = []
    if numerals := _numerals(texts):
        spelt = [(dialect.threshold(value), dialect.text(text)) for value, text in numerals.items()]
        value = _case(spelt, f"NULLIF(LOWER({whole}), 'nan')", _any_number(dialect, cell))
        arms.append((dialect.is_number.format(cell), value))
    # Most cells are spelt as the model spells them, and are spared the cost of trimming.
    arms.append((f"{whole} IN ({_listed(map(dialect.text, texts))})\n ", whole))
    return dialect.bytewise.format(_case(arms, _respelt(dialect, member, cell)))


def _respelt(dialect: Dialect, member: InputMember, cell: str) -> str:
    """The category that a cell names in another form. Any other text is an unseen one."""
    texts, whole = member.categories, dialect.as_text.format(cell)
    words = {text.strip().lower(): dialect.text(text) for text in texts}
    are_truths = words.keys() <= TRUTH.keys()
    text = (dialect.truth_as_text or "{0}").format(cell) if are_truths else cell
    trimmed = dialect.bytewise.format(dialect.trimmed.format(dialect.as_text.format(text)))
    if are_truths and len(words) == len(texts):
        return _switch(dialect, f"LOWER({trimmed})", words | {"": "NULL"}, whole)
    others = {
        spelling: whole if code == UNSEEN_CODE else dialect.text(texts[int(code)])
        for spelling, code in member.other_spellings.items()
    }
    value = f"NULLIF({trimmed}, '')"
    if dialect.looked_up and len(others) > _LONGEST_SWITCH:
        keys, values = _listed(map(dialect.text, others)), _listed(others.values())
        return f"COALESCE({dialect.looked_up.format(trimmed, keys=keys, values=values)},\n{value})"
    return _switch(dialect, trimmed, others, value) if others else value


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


def _listed(items: Iterable[str]) -> str:
    return filled([f"{item}," for item in items], "", "  ")[:-1]


def _switch(dialect: Dialect, subject: str, values: dict[str, str], otherwise: str) -> str:
    arms = [(dialect.text(text), value) for text, value in values.items()]
    return _case(arms, otherwise, subject)


def _case(arms: list[tuple[str, str]], otherwise: str = "", subject: str = "") -> str:
    lines = [f"WHEN {condition} THEN {value}" for condition, value in arms]
    lines += [f"ELSE {otherwise}"] if otherwise else []
    return "\n".join([f"CASE {subject}".rstrip(), *map(indented, lines), "END"])
