"""The text of a model, and the name that messages give it."""

import io
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from treegen.files import PathLike, read_model_file

SIGNATURE = rb"(?m)^(?:\xef\xbb\xbf)?format[ \t]+\d"  # other programs use the suffix too


def is_text_format(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".tree"


@dataclass(frozen=True)
class Source:
    name: str
    content: bytes = field(repr=False)

    @classmethod
    def of_file(cls, path: PathLike) -> "Source":
        return cls(str(path), read_model_file(path))

    @classmethod
    def of_text(cls, text: str, name: str) -> "Source":
        return cls(name, text.encode(errors="surrogatepass"))

    def lines(self) -> Iterator[str]:
        """One at a time, each ending in LF. A byte that is not UTF-8 becomes a lone surrogate."""
        return io.TextIOWrapper(io.BytesIO(self.content), "utf-8-sig", "surrogateescape")

    def lines_at(self, numbers: Collection[int]) -> dict[int, str]:
        wanted = set(numbers)
        numbered = enumerate(islice(self.lines(), max(wanted, default=0)), 1)
        return {number: text.rstrip("\n") for number, text in numbered if number in wanted}
