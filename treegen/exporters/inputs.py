"""The typed `Input` of Go and Rust: a member for each feature, and the texts of its categories."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import NamedTuple

from treegen.exporters.identifiers import make_identifiers
from treegen.ir import Feature, Model
from treegen.ir.features import UNSEEN_CODE, Kind
from treegen.lower.notation import name_text
from treegen.runtime.cells import CellReader, tidy

DATE_AND_TIME = re.compile(r"(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d)(:\d\d)?(?:\.0+)?)?", re.ASCII)


class InputMember(NamedTuple):
    name: str
    column: int
    kind: Kind
    is_read: bool
    comment: str
    categories: list[str]  # of a text feature that is read
    # The code of a text that is no category's own, once it is trimmed, wherever looking the
    # trimmed text up among the categories would give another.
    other_spellings: dict[str, float]

    @property
    def positions(self) -> dict[str, float]:
        return {text: float(position) for position, text in enumerate(self.categories)}


def member_names(model: Model, case: Callable[[str], str], reserved: Iterable[str]) -> list[str]:
    """Where names clash, the member goes to the one most like it: `rate`, rather than `rate %`."""
    names = [feature.name for feature in model.features]
    wanted, taken = list(map(case, names)), set[str]()

    def unlikeness(column: int) -> tuple[bool, ...]:
        name, member = names[column], wanted[column]
        is_plain = name.isascii() and name.isidentifier()
        return member != name, member.lower() != name.lower(), not is_plain

    for column in sorted(range(len(names)), key=unlikeness):
        if wanted[column] in taken:
            wanted[column] += f"_{column}"
        elif wanted[column]:
            taken.add(wanted[column])
    return make_identifiers(wanted, fallback=case("feature"), reserved=reserved)


def input_members(model: Model, names: list[str]) -> list[InputMember]:
    used, members = set(model.used_features), []
    for column, (name, feature) in enumerate(zip(names, model.features, strict=True)):
        is_read = column in used
        notes = [] if name.lower() == feature.name.lower() else [name_text(feature.name)]
        notes += [] if is_read else ["no test reads it"]
        texts = [each for each in feature.categories or () if isinstance(each, str)]
        others = _other_spellings(feature, texts)
        members.append(
            InputMember(name, column, feature.kind, is_read, ": ".join(notes), texts, others)
        )
    return members


def _other_spellings(feature: Feature, texts: list[str]) -> dict[str, float]:
    """These languages' libraries cannot normalise Unicode, so the usual forms are listed."""
    reader, found = CellReader(feature), {}
    for text in texts:
        for spelling in _spellings_of(text):
            padded = spelling + " "
            while padded in feature.position_of:
                padded += " "
            code = reader.read_text(padded)
            if spelling and code != feature.position_of.get(spelling, UNSEEN_CODE):
                found[spelling] = float(code)
    return dict(sorted(found.items()))


def _spellings_of(text: str) -> set[str]:
    clean = tidy(text)
    spellings = {text.strip(), clean, unicodedata.normalize("NFD", clean)}
    if clean.lower() in ("true", "false"):
        spellings |= {clean.lower(), clean.upper(), clean.title()}
    if moment := DATE_AND_TIME.fullmatch(clean):
        date, minute, second = moment[1], moment[2] or "00:00", moment[3] or ":00"
        ends = ("", second, f"{second}.000")
        spellings |= {date, *(f"{date}{gap}{minute}{end}" for gap in " T" for end in ends)}
    return spellings
