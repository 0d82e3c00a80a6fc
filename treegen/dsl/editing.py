"""Changing what leaves return, and no other byte of the file."""

from collections.abc import Mapping

from treegen.dsl.grammar import split_line
from treegen.dsl.problems import Errors
from treegen.dsl.source import Source
from treegen.dsl.statements import Statement, statements


def with_returns(source: Source, answers: Mapping[int, str]) -> Source:
    """`answers` holds what is to follow `return`, by the line on which that `return` stands."""
    lines = source.content.splitlines(keepends=True)
    for statement in statements(source, Errors(source)):
        if statement.line in answers:
            start = statement.line - 1
            stop = start + statement.text.removesuffix("\n").count("\n") + 1
            first, last = (_ending(lines[each]) for each in (start, stop - 1))
            new = _new_lines(statement, answers[statement.line])
            lines[start:stop] = [b""] * (stop - start)
            lines[start] = first.join(line.encode() for line in new) + last
    return Source(source.name, b"".join(lines))


def _ending(line: bytes) -> bytes:
    return line[len(line.rstrip(b"\r\n")) :]


def _new_lines(statement: Statement, answer: str) -> list[str]:
    """Comments inside a leaf that spanned several lines move above it."""
    text = statement.text.removesuffix("\n")
    end = statement.span(len(statement.tokens) - 1)[1]
    comments = (split_line(line)[1] for line in text[:end].split("\n"))
    above = [statement.indent + comment for comment in comments if comment]
    return [*above, f"{statement.indent}return {answer}{text[end:]}"]
