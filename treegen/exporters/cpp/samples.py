"""The tables by which C++ finds a category. It has no Unicode data, so all spellings are listed."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from treegen.exporters.c_syntax import number_literal, string_literal
from treegen.exporters.cpp.syntax import braced, view_literals
from treegen.exporters.inputs import DATE_AND_TIME
from treegen.ir import Model
from treegen.ir.features import UNSEEN_CODE
from treegen.lower.notation import bare_text, visible
from treegen.runtime.cells import TRUTH, number_in, tidy

_FORMS: tuple[Literal["NFC", "NFD"], ...] = ("NFC", "NFD")


def sample_values(model: Model) -> dict[str, Any]:
    known: dict[tuple[int, str], float] = {}
    tidied: dict[tuple[int, str], float] = {}
    plain: dict[tuple[int, str], float] = {}
    numerals: dict[tuple[int, float], float] = {}
    for column, feature in enumerate(model.features):
        texts = list(map(bare_text, feature.categories or ()))
        known |= {
            (column, text): code for text, code in zip(texts, feature.codes.tolist(), strict=True)
        }
        if texts and feature.kind == "text":
            tidied |= {(column, text): code for text, code in _tidied(texts).items()}
            plain |= {(column, text): code for text, code in _plain(texts).items()}
            numerals |= {(column, number): code for number, code in _numerals(texts).items()}
    return {
        "is_tested": tested_features(model),
        "known": _table(known),
        "tidied": _table({key: code for key, code in tidied.items() if known.get(key) != code}),
        "plain": _table(plain),
        "numerals": _table(numerals),
        "has_truths": any(text in TRUTH for _, text in plain),
        "has_moments": any(text not in TRUTH for _, text in plain),
    }


def tested_features(model: Model) -> str:
    tested = set(model.used_features)
    return braced([str(column in tested).lower() for column in range(len(model.features))])


def _tidied(texts: list[str]) -> dict[str, float]:
    """Each category without its padding. A spelling that two of them share is unseen."""
    codes = defaultdict(set)
    for code, text in enumerate(texts):
        for form in _FORMS:
            codes[unicodedata.normalize(form, text.strip())].add(code)
    return {text: min(own) if len(own) == 1 else UNSEEN_CODE for text, own in codes.items() if text}


def _plain(texts: list[str]) -> dict[str, float]:
    """The truths in lower case, and moments in full, where only one category is spelt so."""
    codes = defaultdict(list)
    for code, text in enumerate(map(tidy, texts)):
        if text.lower() in TRUTH:
            codes[text.lower()].append(code)
        elif moment := DATE_AND_TIME.fullmatch(text):
            codes[f"{moment[1]} {moment[2] or '00:00'}{moment[3] or ':00'}"].append(code)
    found: dict[str, float] = {text: own[0] for text, own in codes.items() if len(own) == 1}
    if all(tidy(text).lower() in TRUTH for text in texts):  # then a bool is never an error
        found |= {word: UNSEEN_CODE for word in TRUTH if word not in codes}
    return found


def _numerals(texts: list[str]) -> dict[float, float]:
    """The category that each number spells; unseen if it spells two, or is another's position."""
    codes: dict[float, set[int]] = defaultdict(set)
    for code, text in enumerate(texts):
        if (number := number_in(text)) is not None and math.isfinite(number):
            is_position = number.is_integer() and 0 <= number < len(texts)
            codes[number] |= {code, int(number)} if is_position else {code}
    return {number: min(own) if len(own) == 1 else UNSEEN_CODE for number, own in codes.items()}


def _table(codes: Mapping[tuple[int, Any], float]) -> str | None:
    """Python orders text by code points, which is the order of its UTF-8 bytes."""
    entries = sorted(codes.items())
    keys = [key for (_, key), _ in entries]
    is_text = all(isinstance(key, str) for key in keys)
    literals = view_literals(keys) if is_text else list(map(number_literal, keys))
    lines = [
        f"{{{column}, {literal}, {number_literal(code).removesuffix('.0')}}}"
        for ((column, _), code), literal in zip(entries, literals, strict=True)
    ]
    return braced(lines) if lines else None


def visible_spellings(texts: Iterable[str]) -> list[str]:
    """Each text that could steer a terminal, beside its escaped form."""
    escaped = {text: visible(text) for text in texts if not text.isprintable()}
    return [f"{{{string_literal(raw)}, {string_literal(safe)}}}" for raw, safe in escaped.items()]
