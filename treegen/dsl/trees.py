"""The statements of one `tree:` block -> a Tree, and the line of each node."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treegen.dsl.blocks import Outline
from treegen.dsl.comments import DEFAULT_MARK, CommentReader
from treegen.dsl.conditions import ConditionReader
from treegen.dsl.formulas import FormulaReader
from treegen.dsl.header import Outputs
from treegen.dsl.leaves import LeafReader
from treegen.dsl.plain_lines import Nodes, read_plain_lines
from treegen.dsl.problems import Errors
from treegen.dsl.statements import BLOCK_WORDS, Lines, Statement
from treegen.dsl.syntax import Branch, Leaf, TreeStart
from treegen.ir import Condition, Cut, Feature, Tree
from treegen.ir.comments import NO_COMMENT, Comment, gathered
from treegen.ir.floats import Floats
from treegen.ir.tree import LEAF, SIDE
from treegen.lower.multiway import evident_defaults


class Scope(NamedTuple):
    """What the header has settled for the trees."""

    conditions: ConditionReader
    outputs: Outputs | None  # None if a mistake leaves them unknown
    formula: FormulaReader | None
    costs: Floats | None


class TreeReader:
    """Tests and returns come in the IR's own order, so each goes straight into flat arrays."""

    def __init__(
        self,
        start: Statement,
        scope: Scope,
        comments: CommentReader,
        errors: Errors,
    ) -> None:
        self._conditions = scope.conditions
        self._errors = errors
        self._outline = None if start.tokens[0] in BLOCK_WORDS else Outline(start.line, errors)
        self._first_score = 0
        self._leaves = self._leaf_reader(start, scope)
        self._nodes = Nodes()
        self._side_table: dict[int, Condition] = {}
        self.lines = self._nodes.lines
        self._comment_reader = comments
        self._heading = comments.take(start)
        self._comments: dict[int, Comment] = {}
        self._marked_defaults: set[int] = set()
        self._leaf_indent: str | None = None  # if the latest statement is a leaf

    def _leaf_reader(self, start: Statement, scope: Scope) -> LeafReader | None:
        outputs, syntax = scope.outputs, start.syntax
        if outputs is None or not isinstance(syntax, TreeStart):
            return None
        for_one_score = syntax.output is not None
        if scope.formula is not None:
            if (place := scope.formula.place_of(start, syntax)) is None:
                return None
            self._first_score, for_one_score = place
        elif syntax.key is not None:
            self._errors.add(start.place(2), "square brackets go with a `score`, and there is none")
        elif syntax.output is not None and outputs.has_cutoff:
            self._errors.add(start.place(1), "a model with a cutoff has one score: write `tree:`")
        elif syntax.output is not None:
            self._first_score = outputs.choices.find(start, syntax.output, self._errors) or 0
        return LeafReader(outputs, scope.costs, self._errors, for_one_score=for_one_score)

    @property
    def n_leaf_scores(self) -> int:
        return self._leaves.width * len(self._leaves.weights) if self._leaves else 0

    def add_plain_lines(self, lines: Lines) -> None:
        """Call it just after a statement, and only while the file has no errors."""
        if self._outline and self._leaves:
            numbers = self._conditions.numbers
            read_plain_lines(lines, self._outline, self._nodes, self._leaves, numbers)
            self._leaf_indent = self._outline.indent_of_a_last_return

    def add(self, keyword: str, statement: Statement) -> None:
        if keyword not in BLOCK_WORDS:
            self._outline = None  # what this line was meant to be is unknown, and so is the shape
        elif self._outline:
            self._outline.add(keyword, statement.indent, statement.line)
        if self._comment_reader.is_needed_for(statement):
            self._take_comments(statement)
        syntax = statement.syntax
        self._leaf_indent = statement.indent if isinstance(syntax, Leaf) else None
        if isinstance(syntax, Leaf):
            self._nodes.add(statement.line, LEAF)
            if self._leaves:
                self._leaves.add(statement, syntax)
        elif isinstance(syntax, Branch) and syntax.condition:
            condition = self._conditions.read(statement, syntax)
            if isinstance(condition, Cut) and not condition.negated:
                self._nodes.add(
                    statement.line, condition.feature, condition.threshold, condition.missing
                )
            elif condition is not None:
                self._side_table[len(self.lines)] = condition
                self._nodes.add(statement.line, SIDE)

    def _take_comments(self, statement: Statement) -> None:
        """Those of an `else` go to the node that follows it."""
        self._take_comments_below()
        node, comment = len(self.lines), self._comment_reader.take(statement)
        if DEFAULT_MARK in comment.beside and isinstance(statement.syntax, Leaf):
            self._marked_defaults.add(node)
            comment = replace(comment, beside=comment.beside.replace(DEFAULT_MARK, "").strip())
        if comment:
            self._comments[node] = gathered([self._comments.get(node, NO_COMMENT)], comment)

    def _take_comments_below(self) -> None:
        if self._leaf_indent is not None and (
            below := self._comment_reader.take_below(self._leaf_indent)
        ):
            leaf = len(self.lines) - 1
            self._comments[leaf] = replace(self._comments.get(leaf, NO_COMMENT), below=below)

    def close(self) -> None:
        """Call it after the last statement."""
        self._take_comments_below()
        if self._outline:
            self._outline.check()
            self._outline = None

    def tree(self, columns: Sequence[Feature]) -> Tree:
        """Only for a file without errors."""
        assert self._leaves is not None
        leaves = self._leaves.leaves()
        tree = Tree(
            np.asarray(self._nodes.feature),
            self._nodes.thresholds(self._conditions.precision),
            np.asarray(self._nodes.missing),
            self._side_table,
            leaves,
            self._first_score,
            heading=self._heading,
            comments=self._comments,
        )
        defaults = self._marked_defaults | evident_defaults(columns, tree, self._marked_defaults)
        return replace(tree, defaults=frozenset(defaults)) if defaults else tree
