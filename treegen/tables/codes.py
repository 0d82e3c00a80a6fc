"""Codes and versions that can be read as numbers, and would lose their meaning that way.

Most columns that are spelt so do hold numbers, so it takes the column's name, or cells that no
list of numbers is likely to have.
"""

import re

import pyarrow.compute as pc

from treegen.tables.text_columns import FIRST_CELLS, Texts, all_match, first_true, holds, is_among

_NAME_OF_CODE = re.compile(
    r"(?:^|[\W_])(?:part|sku|ver|release|section)s?(?:$|[\W_])|code|version|firmware|版本",
    re.IGNORECASE,
)
_VERSION = r"^(\d+\.(0|[1-9]\d?)|nan|)$"


def first_part_code(name: str, texts: Texts) -> int | None:
    """The row of a cell like 10E4, where 1E5 stands beside it or the column is named for codes."""
    if not (holds(texts, "E") and all_match(texts, r"^(\d+(E\d+)?|nan|)$")):
        return None
    codes = [text for text in pc.unique(texts).to_pylist() if "E" in text]
    if not _NAME_OF_CODE.search(name) and len(set(map(float, codes))) == len(codes):
        return None
    return first_true(pc.match_substring_regex(texts, r"^\d\d+E"))


def first_version(name: str, texts: Texts) -> int | None:
    """The row of a cell like 1.10, which follows 1.9 and is not the 1.1 in another row."""
    # One cell mostly settles it, and spares Arrow compiling the pattern for each column.
    if not (re.match(_VERSION, texts[0].as_py()) and all_match(texts[:FIRST_CELLS], _VERSION)):
        return None
    distinct = set(pc.unique(texts).to_pylist())
    twins = [text for text in distinct if text.endswith("0") and text[:-1] in distinct]
    if not twins or not all_match(texts, _VERSION):
        return None
    if not _NAME_OF_CODE.search(name) and not _count_past_nine(distinct):
        return None
    return first_true(is_among(texts, twins))


def _count_past_nine(texts: set[str]) -> bool:
    """Whether each cell like 1.11 follows another, where prices such as 2.50 skip most."""
    parts = {tuple(map(int, text.split("."))) for text in texts - {"nan", ""}}
    return all((major, minor - 1) in parts for major, minor in parts if minor > 9)
