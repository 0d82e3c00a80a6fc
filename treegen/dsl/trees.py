"""The statements of one `tree:` block -> a Tree, and the line of each node."""

from array import array

import numpy as np

from treegen.dsl.blocks import Outline
from treegen.dsl.conditions import ConditionReader
from treegen.dsl.header import Outputs
from treegen.dsl.leaves import LeafReader
from treegen.dsl.problems import Errors
from treegen.dsl.statements import BLOCK_WORDS, Statement
from treegen.dsl.syntax import Branch, Leaf, TreeStart
from treegen.ir import Condition, Cut, Tree
from treegen.ir.tree import LEAF, SIDE


class TreeReader:
    """Tests and returns come in the IR's own order, so each goes straight into flat arrays."""

    def __init__(
        self, start: Statement, conditions: ConditionReader, outputs: Outputs | None, errors: Errors
    ) -> None:
        self._conditions = conditions
        self._errors = errors
        self._outline = None if start.tokens[0] in BLOCK_WORDS else Outline(start.line, errors)
        self._first_score = 0
        self._leaves = self._leaf_reader(start, outputs)
        self._feature, self._threshold, self._missing = array("i"), array("d"), array("b")
        self._side_table: dict[int, Condition] = {}
        self.lines = array("i")

    def _leaf_reader(self, start: Statement, outputs: Outputs | None) -> LeafReader | None:
        if outputs is None or not isinstance(start.syntax, TreeStart):
            return None
        output = start.syntax.output
        if output is not None and outputs.has_cutoff:
            self._errors.add(start.place(1), "a model with a cutoff has one score: write `tree:`")
        elif output is not None:
            self._first_score = outputs.choices.find(start, output, self._errors) or 0
        return LeafReader(outputs, self._errors, for_one_score=output is not None)

    @property
    def width(self) -> int:
        return self._leaves.width if self._leaves else 1

    def add(self, keyword: str, statement: Statement) -> None:
        if keyword not in BLOCK_WORDS:
            self._outline = None  # what this line was meant to be is unknown, and so is the shape
        elif self._outline:
            self._outline.add(keyword, statement.indent, statement.line)
        syntax = statement.syntax
        if isinstance(syntax, Leaf):
            self._add_node(statement.line, LEAF)
            if self._leaves:
                self._leaves.add(statement, syntax)
        elif isinstance(syntax, Branch) and syntax.condition:
            condition = self._conditions.read(statement, syntax)
            if isinstance(condition, Cut) and not condition.negated:
                self._add_node(
                    statement.line, condition.feature, condition.threshold, condition.missing
                )
            elif condition is not None:
                self._side_table[len(self.lines)] = condition
                self._add_node(statement.line, SIDE)

    def _add_node(
        self, line: int, feature: int, threshold: float = 0, missing: bool = False
    ) -> None:
        self.lines.append(line)
        self._feature.append(feature)
        self._threshold.append(threshold)
        self._missing.append(missing)

    def check_blocks(self) -> None:
        """Call it after the last statement."""
        if self._outline:
            self._outline.check()
            self._outline = None

    def tree(self) -> Tree:
        """Only for a file without errors."""
        assert self._leaves is not None
        feature, threshold, missing = map(
            np.asarray, (self._feature, self._threshold, self._missing)
        )
        leaves = self._leaves.leaves()
        return Tree(feature, threshold, missing, self._side_table, leaves, self._first_score)
