"""The words on a picture's splits and branches: short, and with names as they were written."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from treegen.exporters.picture.sketch import Shown
from treegen.ir import Compound, Condition, Cut, Label, Member, Model
from treegen.ir.conditions import answer_when_present, opposite
from treegen.ir.notation import condition_text, label_text
from treegen.ir.phrases import shortest_bound

_LINE_WIDTH = 28
_MAX_LINES = 8
_MAX_CATEGORIES = 6


class BranchWords(NamedTuple):
    main: str
    also: str = ""  # in small print: where missing and unseen values go


def plain(label: Label) -> str:
    """Without quotes, unless something in it cannot be seen."""
    is_visible = isinstance(label, str) and label.isprintable() and label == label.strip()
    return str(label) if is_visible else label_text(label)


def wrapped(text: str) -> list[str]:
    return [
        line
        for part in text[: 2 * _LINE_WIDTH * _MAX_LINES].split("\n")
        for line in textwrap.wrap(part, _LINE_WIDTH, max_lines=_MAX_LINES, placeholder=" …")
    ]


def split_words(model: Model, condition: Condition) -> str:
    if isinstance(condition, Compound):
        return condition_text(model, condition)
    return plain(model.features[condition.feature].name)


def branch_words(model: Model, shown: Shown) -> BranchWords:
    taken_if, first = shown.taken_if, shown.taken_if or shown.passed_over[0]
    if isinstance(first, Compound):
        return BranchWords("no" if taken_if is None else "yes")
    test = taken_if or opposite(_any_of(shown.passed_over))
    assert not isinstance(test, Compound)
    constant = answer_when_present(test)
    if constant is not None:
        words = [["never", "missing"], ["not missing", "always"]]
        return BranchWords(words[constant][test.missing])
    if isinstance(test, Cut):
        operator, number = shortest_bound(test.threshold, model.precision)
        sign = {"<=": "≤>", "<": "<≥"}[operator][test.negated]
        return BranchWords(f"{sign} {number}", "or missing" if test.missing else "")
    return _set_words(model, test)


def _any_of(conditions: Sequence[Condition]) -> Condition:
    """The one test that holds where any branch of a split but the last is taken."""
    sets = [each for each in conditions if isinstance(each, Member)]
    if len(sets) < 2:
        return conditions[0]
    members = tuple(sorted({member for each in sets for member in each.members}))
    return replace(sets[0], members=members, missing=any(each.missing for each in sets))


def _set_words(model: Model, test: Member) -> BranchWords:
    categories = model.features[test.feature].categories or ()
    members = list(test.members)
    also = ["missing"] if test.missing else []
    if test.negated:
        if not 0 < len(categories) - len(members) <= _MAX_CATEGORIES:
            return BranchWords("other", "or missing" if also else "")
        members = sorted(set(range(len(categories))) - set(members))
        also.insert(0, "unseen")
    names = [plain(categories[member]) for member in members[:_MAX_CATEGORIES]]
    if len(members) > _MAX_CATEGORIES:
        names.append(f"and {len(members) - _MAX_CATEGORIES:,} more")
    is_short = len(", ".join(names)) <= _LINE_WIDTH // 2
    return BranchWords((", " if is_short else ",\n").join(names), " ".join(f"or {x}" for x in also))
