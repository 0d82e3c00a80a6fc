"""`treegen lsp` as a process, through pygls's client."""

import asyncio
import sys

import pytest
from lsprotocol import types
from pygls.lsp.client import LanguageClient

import treegen
from support.commands import run
from support.texts import HEADER, tree_text

URI = "untitled:policy.tree"
FILE = types.TextDocumentIdentifier(URI)
SOUND = tree_text('if x > 1 and c == "red":\n    return "yes"\nreturn "no"')
TIDY = SOUND.replace("format 1\n", "format 1\n\n")


class Editor:
    def __init__(self, runner):
        self._runner, self._version = runner, 0
        self._client, self._published = LanguageClient("editor", "1"), asyncio.Queue()
        notice = self._client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        notice(lambda params: self._published.put_nowait(params))

    def do(self, action, *arguments):
        """Calls a method of the client, by its name, within the event loop."""

        async def act():
            result = getattr(self._client, action)(*arguments)
            return result and await asyncio.wait_for(result, 60)

        return self._runner.run(act())

    def open(self, text):
        item = types.TextDocumentItem(URI, "tree", self._version, text)
        self.do("text_document_did_open", types.DidOpenTextDocumentParams(item))

    def type(self, text):
        self._version += 1
        file = types.VersionedTextDocumentIdentifier(self._version, URI)
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.do("text_document_did_change", types.DidChangeTextDocumentParams(file, [change]))

    def problems(self):
        while True:
            published = self._runner.run(asyncio.wait_for(self._published.get(), 60))
            if published.version in (self._version, None):
                return list(published.diagnostics)

    def format(self):
        params = types.DocumentFormattingParams(FILE, types.FormattingOptions(2, True))
        return self.do("text_document_formatting_async", params)


@pytest.fixture(scope="module")
def editor():
    with asyncio.Runner() as runner:
        editor = Editor(runner)
        editor.do("start_io", sys.executable, "-m", "treegen", "lsp")
        editor.do("initialize_async", types.InitializeParams(types.ClientCapabilities()))
        editor.do("initialized", types.InitializedParams())
        editor.open(SOUND)
        yield editor
        editor.do("shutdown_async", None)
        editor.do("exit", None)
        editor.do("stop")


def test_errors_come_and_go_while_typing(editor):
    editor.type(SOUND.replace('"red":', '"re":'))
    editor.type(SOUND.replace('"red":', '"redd":'))
    [error] = editor.problems()
    assert (str(error.range), error.severity) == ("6:22-6:28", types.DiagnosticSeverity.Error)
    assert 'Did you mean "red"?' in error.message
    editor.type(SOUND.replace("x > 1 and c", "x is not missing and c is not missing and c"))
    assert [each for each in editor.problems() if each.severity == 1] == []


def test_warnings_and_refuted_requirements_are_those_of_check(editor, tmp_path):
    header = HEADER.replace("format 1", "format 2") + 'require y == "no"\n'
    text = tree_text(
        'if x > 1:\n    return "yes"\nif x > 2:\n    return "yes"\nreturn "no"', header
    )
    (tmp_path / "m.tree").write_text(text)
    numbers = {"error": 1, "warning": 2, "note": 3}
    expected = [
        (numbers[p.severity], p.line, p.message) for p in treegen.check(tmp_path / "m.tree")
    ]
    assert {severity for severity, _, _ in expected} == {1, 2, 3}
    editor.type(text)
    found = [(d.severity, d.range.start.line + 1, d.message) for d in editor.problems()]
    assert found == expected


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_ranges_count_utf_16_and_only_an_editors_line_ends(editor, ending):
    header = '\ufeffformat 0\nfeature `🌳`: number  # \u2028\f\ntarget y: {"no"}\n'
    editor.type(
        tree_text('if `🌳` > 1 or `🌲` > 1:\n  return "no"\nreturn "no"', header).replace(
            "\n", ending
        )
    )
    assert [str(each.range) for each in editor.problems()] == ["0:8-0:9", "4:19-4:23"]


def test_an_empty_file_and_a_long_one(editor):
    editor.type("")
    assert [str(each.range) for each in editor.problems()] == ["0:0-0:0"]
    rules = "".join(f'if x <= {n}:\n    return "no"\n' for n in range(5000))
    editor.type(tree_text(f'{rules}return "maybe"'))
    assert [str(each.range) for each in editor.problems()] == ["10006:11-10006:18"]


def test_formatting_is_fmt_and_leaves_an_invalid_file_alone(editor):
    editor.type(SOUND.replace("    ", "\t").replace(" > ", ">").rstrip() + " # 🌳")
    [edit] = editor.format()
    assert (str(edit.range), edit.new_text) == ("0:0-8:17", TIDY.rstrip() + "  # 🌳\n")
    editor.type(TIDY)
    assert len(editor.format()) == 0
    editor.type(SOUND.replace(" > ", ">>"))
    assert editor.format() is None


def test_completion_in_a_file_that_does_not_parse(editor):
    editor.type(tree_text('if `🌳` > 1 and c == "gr'))
    params = types.CompletionParams(FILE, types.Position(6, 28))
    items = editor.do("text_document_completion_async", params)
    assert [item.text_edit.new_text for item in items] == ['"red"', '"green"', '"blue"']
    assert str(items[0].text_edit.range) == "6:25-6:28"


def test_closing_a_file_takes_its_problems_away(editor):
    editor.type("nonsense")
    assert editor.problems()
    editor.do("text_document_did_close", types.DidCloseTextDocumentParams(FILE))
    assert editor.problems() == []
    editor.open(SOUND)


def test_without_pygls_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygls", None)
    assert "pip install 'pygls" in run("lsp", status=2).output
