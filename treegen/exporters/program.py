"""A model as the parts of one source file, for any language whose rows are arrays of float64.

A small tree becomes if/else over a record `x` of named columns, and returns its leaf's number. All
else becomes the tables of `lower.flat`; there `x` holds only the lets and what they read. In both,
a category is its code and NaN is missing. A language's templates only put these parts in place.
"""

import base64
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.exporters.identifiers import make_identifiers
from treegen.exporters.language import Language
from treegen.exporters.printer import Computation, Function, Printer, by_node, filled
from treegen.exporters.summary import declarations, headline
from treegen.ir import Condition, Link, Member, Model, Table, Test
from treegen.ir.conditions import tests_in
from treegen.ir.floats import Floats
from treegen.lower.flat import FlatTrees, flatten
from treegen.lower.full import FullTrees, filled_out
from treegen.lower.leaf_text import answers_with_evidence, raw_by_leaf
from treegen.lower.notation import condition_text, label_text, name_text

# Past these nobody reads a tree, and a Java method could pass its limit of 64 KiB.
_MOST_READABLE_TERMS = 2_000  # thresholds and the members of sets
_MOST_READABLE_DEPTH = 200
_MOST_LITERAL_NUMBERS = 2_000  # in all the arrays of a file
_BASE64_LINE = 88

_WALK_ARRAYS = {
    "slot_columns": "The column that each slot reads.",
    "first_edges": "Where each slot's edges begin.",
    "edges": "The values at which a slot's key changes. Only NaN passes the last but one.",
    "edge_keys": "The key of a value that is at most this edge.",
    "answers": "A bit for each test and key.",
    "nodes": "Each is a test in the low 32 bits and a child in the high 32. The roots come first.",
    "scores": "What each leaf adds to the raw scores.",
    "score_starts": "Where each tree's leaves begin among the scores.",
    "widths": "How many scores a leaf of each tree has.",
    "first_scores": "The first raw score that each tree adds to.",
}
_FULL_ARRAYS = {
    "edge_keys": "Where the true answers end, for a value that is at most this edge.",
    "tests": "Each tree's tests in the order of a heap, as positions among the answers.",
    "scores": "What each leaf of each full tree adds to the raw scores.",
    "leaf_numbers": "The number of each in the tree as it was before it was filled out.",
}
_NUMBERED = ("let_table", "curve_x", "curve_y", "tree_from")  # names that a number follows


@dataclass(frozen=True)
class Naming:
    templates: str  # the folder; no constant takes a name that stands in it
    constant: Callable[[str], str]  # the case of constants, from words such as `leaf_scores`
    field: Callable[[str], str] = str  # the case of the fields of `x`
    keywords: frozenset[str] = frozenset()


class Field(NamedTuple):
    name: str
    column: int
    is_number: bool  # and so in the model's precision; a category's code is always a float64
    comment: str  # the column's name, if the field's differs
    value: str | None  # of a let


class Constant(NamedTuple):
    name: str
    value: str
    comment: str


class Array(NamedTuple):
    name: str
    values: NDArray[Any]  # of float64 or of integers; if it has rows, they are joined
    comment: str
    is_literal: bool  # short, and worth reading; any other may be encoded

    @property
    def type(self) -> str:
        return self.values.dtype.name

    def lines(self, number: Callable[[float], str], margin: str) -> str:
        """The values as literals that each end in a comma. Each row begins a line."""
        write: Callable[[Any], str] = number if self.type == "float64" else str
        rows = np.atleast_2d(self.values).tolist() if self.values.size else []
        return "\n".join(filled([f"{write(x)}," for x in row], margin, margin) for row in rows)

    def base64_lines(self) -> list[str]:
        """Of the values' little-endian bytes."""
        data = self.values.astype(self.values.dtype.newbyteorder("<")).tobytes()
        text = base64.b64encode(data).decode()
        return [text[at : at + _BASE64_LINE] for at in range(0, len(text), _BASE64_LINE)] or [""]


@dataclass(frozen=True)
class Program:
    model: Model
    opening: list[str]  # the lines of the first comment: what it is, its features and its classes
    fields: list[Field]  # of `x`: the features, and then the lets in the order of computing them
    constants: list[Constant]  # text categories, by name
    functions: list[Function]  # a small tree, with the array `leaf_scores` of its raw scores
    walk: FlatTrees | None  # or else these tables, with `base`, and `divisors` if any is not 1
    full: FullTrees | None  # which take the place of the nodes, if the target asks and it pays
    arrays: list[Array]
    outputs: Computation | None  # None for a softmax link, which a loop computes
    ranks: Computation
    used: set[str]  # the helpers that the code calls

    @property
    def lets(self) -> list[Field]:
        return [field for field in self.fields if field.value is not None]

    @property
    def averages(self) -> bool:
        return max(self.model.divisors) > 1

    @property
    def may_rank_nan(self) -> bool:
        return not isinstance(self.model.output, Link)


def program_of(model: Model, language: Language, naming: Naming, *, full_lanes: int = 0) -> Program:
    """A target that can walk full trees gives the number that it best walks abreast."""
    conditions = _readable_conditions(model)
    shown = model.used_columns if conditions is not None else columns_of_lets(model)
    wanted = (naming.field(column.name) for column in model.columns)
    names = make_identifiers(wanted, fallback="feature", reserved=naming.keywords)
    tests = [test for each in (conditions or {}).values() for test in tests_in(each)]
    for _, table in _tables(model):
        tests += (key for key in table.keys if not isinstance(key, int))
    constants = _constants(model, language, naming, names, tests)
    arrays = _Arrays(naming)

    def category(column: int, position: int) -> str:
        if constant := constants.get((column, position)):
            return constant.name
        return language.arithmetic.number(float(model.columns[column].codes[position]))

    printer = Printer(language, model, [f"x.{name}" for name in names], category, arrays.add_points)
    functions, walk, full = [], None, None
    if conditions is None:
        walk = flatten(model)
        full = filled_out(walk, full_lanes) if full_lanes else None
        arrays.add_walk(model, walk, full)
    else:
        raw = raw_by_leaf(model)
        comments = _comments(model, conditions)
        functions = printer.functions(0, list(map(str, range(len(raw)))), comments=comments)
        arrays.add("leaf_scores", raw, "The raw scores of each leaf, a line for each.")
    values = {let.column: let.value for let in printer.lets()}
    for number, table in _tables(model):
        comment = "Lines of keys, ascending, each with its value."
        arrays.add(f"let_table_{number}", table_rows(model, table), comment)
    is_softmax = isinstance(model.output, Link) and model.output.name == "softmax"
    outputs, ranks = None if is_softmax else printer.outputs(), printer.ranks()
    fields = [
        Field(
            names[column],
            column,
            (each := model.columns[column]).categories is None,
            "" if names[column] == each.name else printer.comment(name_text(each.name)),
            values.get(column),
        )
        for column in shown
    ]
    opening = [f"{headline(model)}. Generated by treegen.", "", *declarations(model)]
    return Program(
        model,
        list(map(language.blocks.comment_text, opening)),
        fields,
        list(constants.values()),
        functions,
        walk,
        full,
        arrays.added,
        outputs,
        ranks,
        printer.used,
    )


class _Arrays:
    def __init__(self, naming: Naming) -> None:
        self.added: list[Array] = []
        self._naming, self._room, self._points = naming, _MOST_LITERAL_NUMBERS, 0

    def add(self, words: str, values: NDArray[Any], comment: str, *, is_read: bool = True) -> str:
        is_literal = is_read and values.size <= self._room
        self._room -= values.size if is_literal else 0
        self.added.append(Array(self._naming.constant(words), values, comment, is_literal))
        return self.added[-1].name

    def add_points(self, values: Sequence[float]) -> str:
        """The printer asks for a curve's xs, and then for its ys."""
        curve, axis = divmod(self._points, 2)
        self._points += 1
        words, comment = f"curve_{'xy'[axis]}_{curve}", f"The {'xy'[axis]} of each point."
        return self.add(words, np.array(values, np.float64), comment)

    def add_walk(self, model: Model, walk: FlatTrees, full: FullTrees | None) -> None:
        self.add("base", np.array(model.base), "Where the raw scores start.")
        if max(model.divisors) > 1:
            self.add("divisors", np.array(model.divisors, float), "By raw score, to make a mean.")
        needless = ["widths", "first_scores"] if model.n_scores == 1 else []
        needless += [] if len(walk.answers) else ["answers"]
        needless += ["nodes", "score_starts", *_FULL_ARRAYS] if full else []
        for name, comment in _WALK_ARRAYS.items():
            if name not in needless:
                self.add(name, getattr(walk, name), comment, is_read=False)
        for name, comment in _FULL_ARRAYS.items() if full else ():
            self.add(name, getattr(full, name), comment, is_read=False)


def _readable_conditions(model: Model) -> dict[int, Condition] | None:
    """By node, if the model is one small tree."""
    tree = model.trees[0]
    if len(model.trees) > 1 or tree.leaves.width != model.n_scores:
        return None
    if len(tree.leaves) > _MOST_READABLE_TERMS or tree.depth > _MOST_READABLE_DEPTH:
        return None
    conditions = {node: tree.condition(node) for node in np.flatnonzero(~tree.is_leaf).tolist()}
    tests = (test for condition in conditions.values() for test in tests_in(condition))
    terms = sum(max(len(test.members), 1) if isinstance(test, Member) else 1 for test in tests)
    return conditions if terms <= _MOST_READABLE_TERMS else None


def _comments(model: Model, conditions: dict[int, Condition]) -> list[str]:
    """By node: a leaf's answer, and a condition whose names no identifier can spell."""
    comments = by_node(model.trees[0], answers_with_evidence(model, model.trees[0]))
    for node, condition in conditions.items():
        text = condition_text(model, condition)
        comments[node] = "" if text.isascii() else text
    return comments


def columns_of_lets(model: Model) -> list[int]:
    lets = model.used_lets
    operands = (model.lets[column - len(model.features)].operands for column in lets)
    return sorted(set(lets).union(*operands))


def _tables(model: Model) -> Iterator[tuple[int, Table]]:
    for column in model.used_lets:
        number = column - len(model.features)
        if isinstance(table := model.lets[number].value, Table):
            yield number, table


def table_rows(model: Model, table: Table) -> Floats:
    codes = [model.columns[key].codes if isinstance(key, int) else (0, 1) for key in table.keys]
    rows = sorted(
        [*(float(of_key[at]) for of_key, at in zip(codes, combination, strict=True)), value]
        for combination, value in table.entries
    )
    return np.array(rows, np.float64)


def _constants(
    model: Model, language: Language, naming: Naming, fields: list[str], tests: list[Test]
) -> dict[tuple[int, int], Constant]:
    """A name for each category that a test spells, unless it is an integer. By column, position."""
    named = sorted(
        {
            (test.feature, position)
            for test in tests
            if isinstance(test, Member) and model.columns[test.feature].kind != "integer"
            for position in test.members
        }
    )
    labels = [(model.columns[column].categories or ())[position] for column, position in named]
    words = (
        f"{fields[column]}_{make_identifiers([str(label)], fallback='is')[0]}"
        for (column, _), label in zip(named, labels, strict=True)
    )
    wanted = list(map(naming.constant, words))
    own = _words_in(naming.templates) | set(map(naming.constant, [*_WALK_ARRAYS, *_NUMBERED]))
    taken = [name for name in wanted if name in own or name.rstrip("_0123456789") in own]
    names = make_identifiers(wanted, fallback="category", reserved=taken)
    return {
        (column, position): Constant(
            name,
            language.arithmetic.number(float(model.columns[column].codes[position])),
            language.blocks.comment.format(language.blocks.comment_text(label_text(label))),
        )
        for (column, position), name, label in zip(named, names, labels, strict=True)
    }


def _words_in(folder: str) -> set[str]:
    templates = resources.files("treegen_templates").joinpath(folder).iterdir()
    return {word for each in templates for word in re.findall(r"\w+", each.read_text("utf-8"))}
