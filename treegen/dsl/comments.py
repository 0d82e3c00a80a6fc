"""Gives each comment to a statement, as the reader goes by."""

from treegen.dsl.ending import END_MARK
from treegen.dsl.grammar import split_line
from treegen.dsl.statements import Statement
from treegen.ir.comments import NO_COMMENT, Comment

# Format 1 has no word for this, and it changes no prediction, so a comment says it.
DEFAULT_MARK = "# default: these weights repeat those of its split"


class CommentReader:
    """Holds the comments on lines of their own until the next statement takes them."""

    def __init__(self) -> None:
        self._waiting: list[tuple[str, str]] = []  # each with its indentation
        self.has_seen_the_end = False

    def wait(self, line: Statement) -> None:
        comment = split_line(line.text)[1]
        if comment == END_MARK:
            self.has_seen_the_end = True
        elif comment:
            self._waiting.append((line.indent, comment))

    def is_needed_for(self, statement: Statement) -> bool:
        return bool(self._waiting) or "#" in statement.text

    def take(self, statement: Statement) -> Comment:
        """Those inside a statement of several lines move above it."""
        if not self.is_needed_for(statement):
            return NO_COMMENT
        lines = statement.text.removesuffix("\n").split("\n")
        *inside, beside = (split_line(line)[1] for line in lines)
        return Comment((*self.take_waiting(), *filter(None, inside)), beside)

    def take_waiting(self) -> tuple[str, ...]:
        waiting, self._waiting = self._waiting, []
        return tuple(comment for _, comment in waiting)

    def take_below(self, indent: str) -> tuple[str, ...]:
        """The first of those waiting, as far as they stand in a block of this indentation."""
        inside = (at for at, (own, _) in enumerate(self._waiting) if not own.startswith(indent))
        count = next(inside, len(self._waiting))
        below, self._waiting = self._waiting[:count], self._waiting[count:]
        return tuple(comment for _, comment in below)
