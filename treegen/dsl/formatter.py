"""One layout for a `.tree` file. Only white space changes: every token and comment stays."""

import io
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from treegen.dsl.blocks import Nesting
from treegen.dsl.grammar import ends_operand, is_name, kind_of, split_line
from treegen.dsl.problems import Errors
from treegen.dsl.reader import read_document
from treegen.dsl.source import Source, is_text_format
from treegen.dsl.statements import (
    BLOCK_WORDS,
    BRACKET_STEPS,
    ENSEMBLE_WORDS,
    FORMULA_WORDS,
    TRAINING_WORDS,
    Statement,
    statements,
)
from treegen.dsl.syntax import INDENT, Definition
from treegen.errors import TreegenError
from treegen.files import PathLike, write_files
from treegen.limits import MAX_MODEL_FILE_BYTES, MAX_STATEMENT_CHARACTERS, check_limit

# A blank line stands wherever the section changes.
_SECTION_OF = {
    **dict.fromkeys(("format", "precision"), "preamble"),
    **dict.fromkeys(("feature", "target", *TRAINING_WORDS), "columns"),
    **dict.fromkeys(("let", "require"), "rules"),
    **dict.fromkeys((*ENSEMBLE_WORDS, *FORMULA_WORDS), "ensemble"),
    **dict.fromkeys(("tree", *BLOCK_WORDS), "trees"),
}


def fmt(path: PathLike, *, check: bool = False) -> bool:
    """Rewrite a `.tree` file in the standard layout, and say whether it had another.

    With `check`, the file is left as it is.
    """
    if not is_text_format(path):
        raise TreegenError(f"{path}: only a .tree file can be formatted")
    source = Source.of_file(path)
    content = formatted(source)
    if content != source.content and not check:
        write_files({Path(path): content})
    return content != source.content


def formatted(source: Source) -> bytes:
    read_document(source)  # the layout of an invalid model would be a guess
    text = io.BytesIO()
    for part in _parts(source):
        text.write(f"{part}\n".encode())
        check_limit(len(part) + 1, MAX_STATEMENT_CHARACTERS, f"{source.name}: a statement's length")
        check_limit(text.tell(), MAX_MODEL_FILE_BYTES, f"{source.name}: the size once formatted")
    return text.getvalue()


def _parts(source: Source) -> Iterator[str]:
    """Each statement, comment and blank line."""
    nesting = Nesting()
    indents: list[str] = []  # as written, by level, down to the statement before
    previous = None
    comment_lines: list[Statement] = []
    for statement in statements(source, Errors(source)):
        if not statement.tokens:
            comment_lines.append(statement)
            continue
        keyword = statement.tokens[0]
        if keyword == "tree":
            nesting = Nesting()
        level = (nesting.level(keyword) or 0) if keyword in BLOCK_WORDS else 0
        gap = _gap(comment_lines, indents, level)
        if previous is None or level == len(indents):
            gap = gap[gap[:1] == [""] :]
        elif keyword == "tree" or _SECTION_OF[keyword] != _SECTION_OF[previous]:
            gap = _with_a_blank(gap)
        yield from gap
        yield "\n".join(_statement_lines(statement, level))
        indents[level:] = [statement.indent]
        previous, comment_lines = keyword, []
    gap = _gap(comment_lines, indents, 0)
    yield from gap[:-1] if gap[-1:] == [""] else gap


def _gap(comment_lines: Sequence[Statement], indents: Sequence[str], level: int) -> list[str]:
    """The comments and single blank lines above a statement of this level.

    A comment goes with that statement, unless it is indented as part of a block that ends here.
    """
    lines: list[str] = []
    deepest = len(indents) - 1
    for comment_line in comment_lines:
        if comment := split_line(comment_line.text)[1]:
            while deepest > level and not comment_line.indent.startswith(indents[deepest]):
                deepest -= 1
            lines.append(INDENT * max(deepest, level) + comment)
        elif lines[-1:] != [""]:
            lines.append("")
    return lines


def _with_a_blank(gap: list[str]) -> list[str]:
    if "" in gap:
        return gap
    indented = sum(line.startswith(" ") for line in gap)
    return [*gap[:indented], "", *gap[indented:]]


def _statement_lines(statement: Statement, level: int) -> Iterator[str]:
    """The author's line breaks inside brackets stay."""
    depth, spaced = 0, _spaced(statement)
    for line in statement.text.split("\n"):
        tokens, comment = split_line(line)
        if tokens or comment:
            # By length, since the statement may have taken a sign from its number.
            pieces, length = [], sum(map(len, tokens))
            while length:
                pieces.append(next(spaced))
                length -= len(pieces[-1].lstrip(" "))
            closes_first = bool(tokens) and tokens[0] in ")}"
            text = "  ".join(filter(None, ["".join(pieces).lstrip(" "), comment]))
            yield INDENT * (level + depth - closes_first) + text
            depth += sum(BRACKET_STEPS.get(token, 0) for token in tokens)


def on_one_line(statement: Statement) -> str:
    """In the standard layout, without indentation or comments."""
    return "".join(_spaced(statement))


def _spaced(statement: Statement) -> Iterator[str]:
    """Each token, after the space that it needs."""
    tokens, is_arithmetic = statement.tokens, isinstance(statement.syntax, Definition)
    yield tokens[0]
    for at, (before, token) in enumerate(pairwise(tokens), 1):
        if token == "(" and at > 1 and is_name(before):
            is_tight = is_arithmetic or before == "probability"
        elif before == "-":  # next to a number, it would become that number's sign
            is_tight = not ends_operand(tokens[at - 2]) and kind_of(token) != "NUMBER"
        else:
            is_tight = before in ("(", "{", "[") or token in (")", "}", "[", "]", ",", ":")
        yield token if is_tight else f" {token}"
