"""Source -> Model with a source map, in one pass that holds one statement at a time."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from treegen.dsl.claims import ClaimReader
from treegen.dsl.comments import CommentReader
from treegen.dsl.conditions import ConditionReader
from treegen.dsl.ending import COUNT_KEY, sign_of_a_cut, without_count
from treegen.dsl.formulas import FormulaReader
from treegen.dsl.grammar import kind_of
from treegen.dsl.header import Header, Outputs, combination
from treegen.dsl.hints import diagnose, intended_keyword
from treegen.dsl.lets import LetReader
from treegen.dsl.problems import Errors, Place
from treegen.dsl.source import Source
from treegen.dsl.statements import (
    BLOCK_WORDS,
    FORMAT_2_WORDS,
    FORMULA_WORDS,
    Lines,
    Statement,
    statements,
)
from treegen.dsl.syntax import FORMATS, Broken, CommentLine
from treegen.dsl.trees import Scope, TreeReader
from treegen.errors import TreegenError
from treegen.files import PathLike
from treegen.ir import Model
from treegen.ir.comments import END_OF_FILE, NO_COMMENT, Comment
from treegen.ir.costs import checked_costs, cost_matrix
from treegen.limits import MAX_LEAF_SCORES, MAX_NODES

_Item = tuple[str, Statement]  # with its keyword, which for a broken statement is a guess


@dataclass(frozen=True)
class Document:
    """A model, and the line of its source on which each part starts."""

    model: Model
    source: Source
    feature_lines: Sequence[int]
    node_lines: Sequence[Sequence[int]]  # by tree, then by node
    let_lines: Sequence[int] = ()
    requirement_lines: Sequence[int] = ()


def read_model(path: PathLike) -> Model:
    return read_document(Source.of_file(path)).model


def read_document(source: Source) -> Document:
    """Raises InvalidText with every error that one reading can find."""
    errors = Errors(source)
    comments = CommentReader()
    lines = Lines(source)
    items = _items(lines, comments, errors)
    header, first = _read_header(items, comments, errors)
    outputs = header.close(Place(first[1].line))
    scope, definitions = _read_definitions(header, outputs, errors)
    readers = _read_trees(chain([first], items), lines, scope, comments, errors)
    _check_is_whole(source, header, comments, len(readers), errors)
    if last_lines := comments.take_waiting():
        header.comments[END_OF_FILE] = Comment(last_lines)
    if errors or outputs is None:
        raise errors.failure()
    node_lines = [reader.lines for reader in readers]
    features = tuple(filter(None, header.features.values()))
    columns = tuple(filter(None, header.columns.values()))
    # Each tree frees its reader's memory.
    trees = tuple(readers.popleft().tree(columns) for _ in node_lines)
    try:
        model = Model(
            features,
            outputs.targets,
            outputs.classes,
            trees,
            comments=header.comments,
            **combination(outputs, **header.rules) | definitions,
        )
    except TreegenError as error:  # only a fault of the trees taken together is left
        errors.stop(Place(header.settings.get("combine", first[1]).line), str(error))
    lets, claims = ([each.statement.line for each in header.stated[w]] for w in ("let", "require"))
    return Document(model, source, header.feature_lines, node_lines, lets, claims)


def _check_is_whole(
    source: Source, header: Header, comments: CommentReader, n_trees: int, errors: Errors
) -> None:
    comment, n_counted = without_count(header.comments.pop(COUNT_KEY, NO_COMMENT))
    header.keep_comment(COUNT_KEY, comment)
    if not comments.has_seen_the_end and (
        sign := sign_of_a_cut(source.content, n_trees, n_counted)
    ):
        errors.add(Place(sum(1 for _ in source.lines())), sign)


def _read_definitions(
    header: Header, outputs: Outputs | None, errors: Errors
) -> tuple[Scope, dict[str, Any]]:
    """The lets, requirements and formula as Model's keywords, which are whole if nothing erred."""
    n_features, stated = len(header.features), header.stated
    conditions = ConditionReader(header.columns, header.rules.get("precision", "float64"), errors)
    lets = (
        LetReader(each.statement, column, conditions, errors).read()
        for column, each in enumerate(stated["let"], n_features)
        if not each.is_broken
    )
    keywords: dict[str, Any] = {"lets": tuple(lets)}
    if outputs is None:
        return Scope(conditions, None, None, None), keywords
    if stated["require"]:
        claims = ClaimReader(outputs.targets, outputs.classes, conditions, n_features, errors)
        whole = (each for each in stated["require"] if not each.is_broken)
        keywords["requirements"] = tuple(claims.requirement(*each) for each in whole)
    formula = None
    if any(stated[word] for word in FORMULA_WORDS):
        formula = FormulaReader(header, outputs, errors)
        keywords |= {"sums": formula.sums, "output": formula.formula()}
    costs = checked_costs(header.rules.get("costs", {}), outputs.classes)
    matrix = cost_matrix(costs, outputs.classes or ()) if costs else None
    return Scope(conditions, outputs, formula, matrix), keywords


def _items(lines: Lines, comments: CommentReader, errors: Errors) -> Iterator[_Item]:
    version = None
    for statement in statements(lines, errors):
        syntax = statement.syntax
        if type(syntax) is CommentLine:
            comments.wait(statement)
            continue
        keyword = intended_keyword(statement) if type(syntax) is Broken else statement.tokens[0]
        version = version or _version(keyword, statement, errors)
        if type(syntax) is Broken:
            errors.add(*diagnose(statement, syntax.token))
        elif keyword not in BLOCK_WORDS and statement.indent:
            errors.add(statement.place(0), f"bad indent: `{keyword}` starts in column 1")
        elif version == 1 and keyword in FORMAT_2_WORDS:
            message = f"`{keyword}` is new in format 2: change `format 1` to `format 2`"
            errors.add(statement.place(0), message)
            version = 2
        yield keyword, statement


def _version(keyword: str, statement: Statement, errors: Errors) -> int:
    version = "".join(statement.tokens[1:2])
    if keyword != "format":
        message = "a .tree file starts with `format 1`: add that line above this one"
        report = errors.add if keyword else errors.stop  # it may be another kind of file
        report(Place(statement.line), message)
    elif kind_of(version) == "NUMBER" and version not in map(str, FORMATS):
        if float(version) > FORMATS[-1]:
            errors.stop(
                statement.place(1),
                f"this file has format {version}, which is newer than this treegen: "
                f"it reads up to format {FORMATS[-1]}. Upgrade treegen",
            )
        errors.add(statement.place(1), f"there is no format {version}: write `format 1`")
    return 1 if version == "1" else FORMATS[-1]


def _read_header(
    items: Iterator[_Item], comments: CommentReader, errors: Errors
) -> tuple[Header, _Item]:
    """Also returns the statement that ends the header."""
    header = Header(errors)
    last = None
    for keyword, statement in items:
        if keyword == "tree" or keyword in BLOCK_WORDS:
            return header, (keyword, statement)
        if keyword != "format":
            header.add(keyword, statement, comments.take(statement))
        elif last is not None:
            errors.add(statement.place(0), "`format` stands once, before everything else")
        else:
            header.keep_comment((keyword, ""), comments.take(statement))
        last = statement
    if last is None:
        errors.stop(Place(1), "the file holds no model: it starts with `format 1`")
    errors.add(Place(last.line), "the file ends without a tree: add `tree:` and its rules")
    header.close(Place(last.line))
    raise errors.failure()


def _read_trees(
    items: Iterator[_Item],
    lines: Lines,
    scope: Scope,
    comments: CommentReader,
    errors: Errors,
) -> deque[TreeReader]:
    readers: deque[TreeReader] = deque()
    nodes = scores = 0  # in the trees that are closed
    for keyword, statement in items:
        if keyword == "tree" or not readers:
            if readers:
                readers[-1].close()
                nodes, scores = nodes + len(readers[-1].lines), scores + readers[-1].n_leaf_scores
            readers.append(TreeReader(statement, scope, comments, errors))
            if keyword != "tree":
                errors.add(Place(statement.line), "rules stand in a tree: add `tree:` above this")
        reader = readers[-1]
        if keyword in BLOCK_WORDS or (type(statement.syntax) is Broken and keyword != "tree"):
            reader.add(keyword, statement)
        elif keyword != "tree":
            errors.add(statement.place(0), f"move this `{keyword}` above the first tree")
        if not errors:
            reader.add_plain_lines(lines)
        if scores + reader.n_leaf_scores > MAX_LEAF_SCORES or nodes + len(reader.lines) > MAX_NODES:
            limits = f"{MAX_NODES:,} nodes and {MAX_LEAF_SCORES:,} leaf scores"
            errors.stop(Place(reader.lines[-1]), f"this is past treegen's limits of {limits}")
    readers[-1].close()
    return readers
