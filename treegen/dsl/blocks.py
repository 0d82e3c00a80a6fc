"""The blocks of one tree: every path returns, and the indentation shows the true shape.

Because every block returns on all its paths, the keywords alone fix the shape of a valid tree. So
when they do make a tree, a fault is one of indentation, and can be laid at the line that is out of
step. When they do not, the indentation is trusted to say where a statement is missing or spare.
"""

from array import array
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from sys import intern

from treegen.dsl.problems import Errors, Place
from treegen.dsl.syntax import INDENT
from treegen.limits import MAX_NESTING


class Nesting:
    """Follows a tree's keywords, and says how deep each stands: 1 just under `tree:`."""

    def __init__(self) -> None:
        self.undecided: list[int] = []  # the levels of the tests whose false side is to come
        self.opened: int | None = 1  # the level of the block just opened; None after a `return`

    @property
    def is_complete(self) -> bool:
        return self.opened is None and not self.undecided

    def level(self, keyword: str) -> int | None:
        """None if no tree goes on with this keyword."""
        if self.opened is not None:
            if keyword in ("elif", "else"):
                return None
            level = self.opened
        elif self.undecided:
            level = self.undecided.pop()
        else:
            return None
        if keyword in ("if", "elif"):
            self.undecided.append(level)
        self.opened = None if keyword == "return" else level + 1
        return level


@dataclass
class _Block:
    opener: int  # the statement that it stands under
    width: int
    last: int | None = None  # its latest statement


class Outline:
    """The keyword, indentation and line of each statement of a tree, `tree:` itself first."""

    def __init__(self, line: int, errors: Errors) -> None:
        self._errors = errors
        self._keywords, self._indents = ["tree"], [""]
        self._lines, self._levels = array("i", [line]), array("i", [0])
        self.nesting: Nesting | None = Nesting()  # None once the keywords make no tree
        self._is_as_written = True  # whether each level is indented as the writer does it

    def add(self, keyword: str, indent: str, line: int) -> None:
        self._keywords.append(intern(keyword))
        self._indents.append(intern(indent))
        self._lines.append(line)
        if self.nesting is None or (level := self.nesting.level(keyword)) is None:
            self.nesting = None
            return
        self._levels.append(level)
        self._is_as_written &= indent == _indent_of(level)
        if len(self.nesting.undecided) > MAX_NESTING:
            self._errors.stop(Place(line), f"tests nest past treegen's limit of {MAX_NESTING:,}")

    def extend(self, keywords: list[str], levels: list[int], first_line: int) -> None:
        """Add lines that follow one another, and that `nesting` has already followed."""
        self._keywords += keywords
        self._indents += map(_indent_of, levels)
        self._lines.extend(range(first_line, first_line + len(levels)))
        self._levels.fromlist(levels)

    @property
    def indent_of_a_last_return(self) -> str | None:
        return self._indents[-1] if self._keywords[-1] == "return" else None

    def check(self) -> None:
        if self.nesting is None or not self.nesting.is_complete:
            self._check_paths()
        elif not self._is_as_written:
            self._check_indentation()

    def _report(self, statement: int, message: str) -> None:
        self._errors.add(Place(self._lines[statement]), message)

    def _check_indentation(self) -> None:
        indents, levels = self._indents, self._levels
        unit = ""
        latest = [0]  # by level, the statement before this one in each open block
        for at in range(1, len(levels)):
            level, indent = levels[at], indents[at]
            starts_block = level == len(latest)
            other = latest[-1] if starts_block else latest[level]
            if starts_block:
                fits = len(indent) > len(indents[other]) and indent.startswith(indents[other])
            else:
                fits = indent == indents[other]
            if not fits:
                unit = unit or self._usual_step()
                if indent == unit * level and indents[other] != unit * levels[other]:
                    relation = "to open the block of" if starts_block else "in line with"
                    self._move(other, unit * levels[other], relation, at)
                elif starts_block:
                    self._move(at, indents[other] + unit, "under", other)
                else:
                    self._move(at, indents[other], "in line with", other)
            latest[level:] = [at]

    def _usual_step(self) -> str:
        steps = Counter(
            indent[: len(indent) // level]
            for indent, level in zip(self._indents, self._levels, strict=True)
            if level and len(indent) >= level and len(indent) % level == 0
        )
        return max(steps, key=lambda step: (steps[step], step == INDENT), default=INDENT)

    def _move(self, at: int, wanted: str, relation: str, other: int) -> None:
        """Report a line's indentation, and fix it so that its neighbours are not blamed too."""
        self._report(
            at,
            f"bad indent: this line has {_amount(self._indents[at])}. Indent it by "
            f"{_amount(wanted)}, {relation} the `{self._keywords[other]}` "
            f"on line {self._lines[other]}",
        )
        self._indents[at] = wanted

    def _check_paths(self) -> None:
        blocks = [_Block(opener=0, width=-1, last=0)]
        for at in range(1, len(self._keywords)):
            width = len(self._indents[at].expandtabs(4))
            if self._keywords[at - 1] != "return":
                if width > blocks[-1].width:
                    blocks.append(_Block(at - 1, width))
                else:
                    self._close(_Block(at - 1, width))
            while len(blocks) > 2 and width <= (blocks[-1].width + blocks[-2].width) / 2:
                self._close(blocks.pop())
            self._follow(blocks[-1], at, width)
        if self._keywords[-1] != "return":
            self._close(_Block(len(self._keywords) - 1, 0))
        for block in blocks[1:]:
            self._close(block)

    def _follow(self, block: _Block, at: int, width: int) -> None:
        keyword = self._keywords[at]
        before = None if block.last is None else self._keywords[block.last]
        if block.last is not None and width != block.width:
            self._report(at, f"bad indent: put this in line with line {self._lines[block.last]}")
        elif keyword in ("elif", "else") and before not in ("if", "elif"):
            self._report(at, f"this `{keyword}` follows no `if` or `elif`: add one, or remove it")
        elif block.last is not None and before in ("else", "return"):
            self._report(
                at,
                f"this can never run, since the `{before}` on line {self._lines[block.last]} "
                "takes every row that is left: move it above, or remove it",
            )
        block.last = at

    def _close(self, block: _Block) -> None:
        if block.last is None:
            keyword = self._keywords[block.opener]
            message = f"this `{keyword}` returns nothing: indent a `return` under it"
            self._report(block.opener, message)
        elif self._keywords[block.last] in ("if", "elif"):
            self._report(
                block.last,
                "a path returns nothing: a row that fails this test has nowhere to go. "
                "Add an `else`, or a `return`, in line with it",
            )


@lru_cache(maxsize=256)
def _indent_of(level: int) -> str:
    return intern(INDENT * level)


def _amount(indent: str) -> str:
    counts = {"tab": indent.count("\t"), "space": indent.count(" ")}
    parts = [f"{count} {word}{'s' * (count > 1)}" for word, count in counts.items() if count]
    return " and ".join(parts) or "no indent"
