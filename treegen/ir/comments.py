"""What a person wrote around a statement. A model carries it, and means the same without it."""

from collections.abc import Iterable
from dataclasses import dataclass

# A statement above the trees: its keyword, and what it is about or else "".
HeaderKey = tuple[str, str]
END_OF_FILE: HeaderKey = ("end", "")


@dataclass(frozen=True, slots=True)
class Comment:
    """Each line is as it was written, from its `#` on."""

    above: tuple[str, ...] = ()
    beside: str = ""
    below: tuple[str, ...] = ()  # at the end of the block that a `return` closes

    @property
    def lines(self) -> tuple[str, ...]:
        return (*self.above, *filter(None, [self.beside]), *self.below)

    @property
    def text(self) -> str:
        """The words alone, on one line, for quoting."""
        return " ".join(filter(None, (line.lstrip("#").strip() for line in self.lines)))

    def __bool__(self) -> bool:
        return bool(self.above or self.beside or self.below)


NO_COMMENT = Comment()


def gathered(earlier: Iterable[Comment], own: Comment) -> Comment:
    """A statement's comment, under those of statements that are gone."""
    lines = tuple(line for comment in earlier for line in comment.lines)
    return Comment((*lines, *own.above), own.beside, own.below)
