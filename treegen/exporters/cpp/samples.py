"""What the C++ reader of samples cannot work out for itself, having no Unicode tables."""

import math
import unicodedata
from collections.abc import Iterable
from typing import Any, Literal

from treegen.exporters.c_syntax import number_literal, string_literal
from treegen.exporters.cpp.syntax import braced
from treegen.ir import Model
from treegen.runtime.cells import number_in

_FORMS: tuple[Literal["NFC", "NFD"], ...] = ("NFC", "NFD")
_ASCII_SPACE = " \t\n\v\f\r"


def sample_values(model: Model) -> dict[str, Any]:
    texts = [
        (column, code, text)
        for column, feature in enumerate(model.features)
        for code, text in enumerate(feature.categories or ())
        if isinstance(text, str)
    ]
    tested = set(model.used_features)
    return {
        "is_tested": braced([str(n in tested).lower() for n in range(len(model.features))]),
        "numerals": [
            f"{{{column}, {code}, {number_literal(number)}}}"
            for column, code, text in texts
            if (number := number_in(text)) is not None and math.isfinite(number)
        ],
        "other_spellings": [
            f"{{{column}, {code}, {string_literal(other)}}}"
            for column, code, text in texts
            for other in dict.fromkeys(unicodedata.normalize(form, text.strip()) for form in _FORMS)
            if other != text.strip(_ASCII_SPACE)
        ],
    }


def visible_spellings(texts: Iterable[str]) -> list[str]:
    """Each text that could steer a terminal, beside its escaped form."""
    escaped = {
        text: "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
        for text in texts
        if not text.isprintable()
    }
    return [f"{{{string_literal(raw)}, {string_literal(safe)}}}" for raw, safe in escaped.items()]
