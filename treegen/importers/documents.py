"""Typed access to a parsed JSON or UBJSON file, with errors that say where the fault is."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.importers.imported import Indices
from treegen.ir.floats import Floats


@dataclass(frozen=True)
class Section:
    """One JSON object, and the path that leads to it."""

    fields: dict[str, Any]
    place: str = ""

    def __contains__(self, key: str) -> bool:
        return self.fields.get(key) is not None

    def error(self, key: str, problem: str) -> TreegenError:
        return TreegenError(f"{self.place}{key} {problem}")

    def section(self, key: str) -> "Section":
        return Section(self._typed(key, dict, "an object"), f"{self.place}{key}.")

    def optional_section(self, key: str) -> "Section":
        return self.section(key) if key in self else Section({}, f"{self.place}{key}.")

    def sections(self, key: str) -> list["Section"]:
        entries = self._list_of(key, dict, "objects")
        return [Section(entry, f"{self.place}{key}[{n}].") for n, entry in enumerate(entries)]

    def text(self, key: str) -> str:
        return str(self._typed(key, str, "text"))

    def texts(self, key: str) -> list[str]:
        return self._list_of(key, str, "texts")

    def values(self, key: str) -> list[Any]:
        return list(self._typed(key, list, "a list"))

    def count(self, key: str) -> int:
        """A whole number from zero up. XGBoost writes these as text."""
        digits = str(self._typed(key, int | str, "a whole number"))
        if not (digits.isascii() and digits.isdigit() and len(digits) < 19):
            raise self.error(key, "must be a whole number, not negative")
        return int(digits)

    def number(self, key: str) -> float:
        return float(self._array(key, [self.fields.get(key)], "iuf", "a number")[0])

    def integers(self, key: str, length: int | None = None) -> Indices:
        return self._sized(key, length, "biu", "a list of whole numbers").astype(np.int64)

    def numbers(self, key: str, length: int | None = None) -> Floats:
        with np.errstate(invalid="ignore"):  # widening a signalling NaN
            return self._sized(key, length, "iuf", "a list of numbers").astype(np.float64)

    def _sized(self, key: str, length: int | None, kinds: str, what: str) -> NDArray[Any]:
        array = self._array(key, self._typed(key, list | np.ndarray, what), kinds, what)
        if length is not None and len(array) != length:
            raise self.error(key, f"has {len(array)} entries where {length} are expected")
        return array

    def _array(self, key: str, entries: Any, kinds: str, what: str) -> NDArray[Any]:
        # Checked first, because numpy would pad every entry to the length of the longest text.
        if isinstance(entries, np.ndarray) or set(map(type, entries)) <= {bool, int, float}:
            array = np.asarray(entries)
            if array.dtype.kind in kinds or not len(array):
                return array
        raise self.error(key, f"must be {what}")

    def _list_of(self, key: str, kind: type, what: str) -> list[Any]:
        entries = self.values(key)
        if not all(isinstance(entry, kind) for entry in entries):
            raise self.error(key, f"must be a list of {what}")
        return entries

    def _typed(self, key: str, kind: Any, what: str) -> Any:
        if key not in self:
            raise self.error(key, "is missing")
        if not isinstance(self.fields[key], kind):
            raise self.error(key, f"must be {what}")
        return self.fields[key]
