"""Source -> Model with a source map, in one pass that holds one statement at a time."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from treegen.dsl.comments import CommentReader
from treegen.dsl.conditions import ConditionReader
from treegen.dsl.grammar import kind_of
from treegen.dsl.header import Header, Outputs, combination
from treegen.dsl.hints import diagnose, intended_keyword
from treegen.dsl.problems import Errors, Place
from treegen.dsl.source import Source
from treegen.dsl.statements import BLOCK_WORDS, FORMAT_2_WORDS, Statement, statements
from treegen.dsl.syntax import FORMATS, Broken, CommentLine
from treegen.dsl.trees import TreeReader
from treegen.errors import TreegenError
from treegen.files import PathLike
from treegen.ir import Model
from treegen.ir.comments import END_OF_FILE, Comment
from treegen.limits import MAX_LEAF_SCORES, MAX_NODES

_Item = tuple[str, Statement]  # with its keyword, which for a broken statement is a guess


@dataclass(frozen=True)
class Document:
    """A model, and the line of its source on which each part starts."""

    model: Model
    source: Source
    feature_lines: Sequence[int]
    node_lines: Sequence[Sequence[int]]  # by tree, then by node


def read_model(path: PathLike) -> Model:
    return read_document(Source.of_file(path)).model


def read_document(source: Source) -> Document:
    """Raises InvalidText with every error that one reading can find."""
    errors = Errors(source)
    comments = CommentReader()
    items = _items(source, comments, errors)
    header, first = _read_header(items, comments, errors)
    outputs = header.close(Place(first[1].line))
    conditions = ConditionReader(header.features, header.rules.get("precision", "float64"), errors)
    readers = _read_trees(chain([first], items), conditions, outputs, comments, errors)
    if last_lines := comments.take_waiting():
        header.comments[END_OF_FILE] = Comment(last_lines)
    if errors or outputs is None:
        raise errors.failure()
    node_lines = [reader.lines for reader in readers]
    features = tuple(filter(None, header.features.values()))
    # Each tree frees its reader's memory.
    trees = tuple(readers.popleft().tree(features) for _ in node_lines)
    try:
        model = Model(
            features,
            outputs.targets,
            outputs.classes,
            trees,
            comments=header.comments,
            **combination(outputs, **header.rules),
        )
    except TreegenError as error:  # only a fault of the trees taken together is left
        errors.stop(Place(header.settings.get("combine", first[1]).line), str(error))
    return Document(model, source, header.feature_lines, node_lines)


def _items(source: Source, comments: CommentReader, errors: Errors) -> Iterator[_Item]:
    version = None
    for statement in statements(source, errors):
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
            errors.add(
                statement.place(0), f"`{keyword}` is new in format 2: write `format 2` above"
            )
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
        header.keep_comment(keyword, statement, comments.take(statement))
        if keyword != "format":
            header.add(keyword, statement)
        elif last is not None:
            errors.add(statement.place(0), "`format` stands once, before everything else")
        last = statement
    if last is None:
        errors.stop(Place(1), "the file holds no model: it starts with `format 1`")
    errors.add(Place(last.line), "the file ends without a tree: add `tree:` and its rules")
    header.close(Place(last.line))
    raise errors.failure()


def _read_trees(
    items: Iterator[_Item],
    conditions: ConditionReader,
    outputs: Outputs | None,
    comments: CommentReader,
    errors: Errors,
) -> deque[TreeReader]:
    readers: deque[TreeReader] = deque()
    leaves = scores = 0
    for keyword, statement in items:
        if keyword == "tree" or not readers:
            if readers:
                readers[-1].close()
            readers.append(TreeReader(statement, conditions, outputs, comments, errors))
            if keyword == "tree":
                continue
            errors.add(Place(statement.line), "rules stand in a tree: add `tree:` above this")
        if keyword not in BLOCK_WORDS and type(statement.syntax) is not Broken:
            errors.add(statement.place(0), f"move this `{keyword}` above the first tree")
            continue
        readers[-1].add(keyword, statement)
        if keyword == "return":
            leaves, scores = leaves + 1, scores + readers[-1].width
            if scores > MAX_LEAF_SCORES or 2 * leaves - len(readers) > MAX_NODES:
                limits = f"{MAX_NODES:,} nodes and {MAX_LEAF_SCORES:,} leaf scores"
                errors.stop(Place(statement.line), f"this is past treegen's limits of {limits}")
    readers[-1].close()
    return readers
