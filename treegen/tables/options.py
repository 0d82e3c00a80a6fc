"""How to read a table: the options that every command and function shares."""

import io
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

from treegen.errors import TreegenError, did_you_mean

_DEFAULT_NA = ("?", "NA")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class Reading:
    """None leaves the matter to the file."""

    header: bool | None = None
    skip_rows: int | None = None
    separator: str | None = None
    decimal: str | None = None
    na: tuple[str, ...] | None = None
    encoding: str | None = None
    sheet: str | int | None = None

    def __post_init__(self) -> None:
        if not (self.skip_rows is None or (type(self.skip_rows) is int and self.skip_rows >= 0)):
            raise TreegenError(f"--skip-rows takes a number of lines, not {self.skip_rows!r}")
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise TreegenError(
                f"--separator takes one character, `tab` or `space`, not {self.separator!r}"
            )
        if self.decimal not in (None, ".", ","):
            raise TreegenError(f"--decimal takes '.' or ',', not {self.decimal!r}")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except (LookupError, TypeError):
            raise TreegenError(f"--encoding: {self.encoding!r} is not a known encoding") from None

    @property
    def missing(self) -> tuple[str, ...]:
        """The cells that stand for a missing value."""
        return ("", *(_DEFAULT_NA if self.na is None else self.na))

    def allow_only(self, names: Iterable[str], what: str) -> None:
        for field in fields(self):
            if field.name not in names and getattr(self, field.name) is not None:
                flag = field.name.replace("_", "-")
                flag = "no-header" if flag == "header" and not self.header else flag
                raise TreegenError(f"--{flag} does not apply to {what}")


def reading_from(*, no_header: bool = False, **options: Any) -> Reading:
    """From the keywords as users give them."""
    known = [field.name for field in fields(Reading)]
    for name in options:
        if name not in known:
            raise TreegenError(f"unknown option {name!r}.{did_you_mean(name, known)}")
    if no_header:
        if options.get("header"):
            raise TreegenError("--header and --no-header exclude each other")
        options["header"] = False
    if options.get("na") is not None:
        options["na"] = tuple(marker.strip() for marker in as_texts(options["na"]))
    if (separator := options.get("separator")) is not None:
        options["separator"] = _SEPARATOR_NAMES.get(str(separator), str(separator))
    return Reading(**options)


def as_texts(one_or_several: Any) -> list[str]:
    if one_or_several is None:
        return []
    if isinstance(one_or_several, str) or not isinstance(one_or_several, Iterable):
        return [str(one_or_several)]
    return [str(each) for each in one_or_several]
