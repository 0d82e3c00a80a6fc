"""How a person spelt a file's tests, lets and requirements, where the writer would differ."""

from treegen.dsl.formatter import on_one_line
from treegen.dsl.header_text import header_sections
from treegen.dsl.problems import Errors
from treegen.dsl.reader import Document
from treegen.dsl.statements import statements
from treegen.dsl.syntax import Branch, LookUp
from treegen.lower.notation import condition_text


def spellings_in(document: Document) -> dict[str, str]:
    """The file's text, by the writer's. A test that is changed later thus loses its spelling."""
    model = document.model
    header = dict(pair for section in header_sections(model) for pair in section)
    ours = {
        line: header["let", let.name]
        for let, line in zip(model.lets, document.let_lines, strict=True)
    }
    for number, line in enumerate(document.requirement_lines):
        ours[line] = header["require", str(number)]
    for tree, lines in zip(model.trees, document.node_lines, strict=True):
        for node in (~tree.is_leaf).nonzero()[0].tolist():
            ours[lines[node]] = condition_text(model, tree.condition(node))
    found: dict[str, str] = {}
    for statement in statements(document.source, Errors(document.source)):
        if statement.line in ours and not isinstance(statement.syntax, LookUp):
            text = on_one_line(statement)
            if isinstance(statement.syntax, Branch):
                text = text.partition(" ")[2].removesuffix(":")
            found.setdefault(ours[statement.line], text)
    return {own: theirs for own, theirs in found.items() if own != theirs}
