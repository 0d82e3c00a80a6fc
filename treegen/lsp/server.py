"""The protocol: problems as one types, formatting and completion."""

import asyncio
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TypeVar

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.workspace import PositionCodec

from treegen import __version__
from treegen.analysis.check import check_document
from treegen.dsl.formatter import formatted
from treegen.dsl.problems import InvalidText, Problem
from treegen.dsl.reader import read_document
from treegen.dsl.source import Source
from treegen.errors import TreegenError
from treegen.lsp.completion import completion_at

_PAUSE = 0.15  # seconds without a key before a file is read again
_PATIENCE = 3  # seconds that fixed errors may stay on show, while warnings and proofs are sought
_LINE_END = re.compile("\r\n|\r|\n")
_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "note": types.DiagnosticSeverity.Information,
}
_KINDS = {
    "feature": types.CompletionItemKind.Field,
    "category": types.CompletionItemKind.EnumMember,
    "class": types.CompletionItemKind.Class,
    "function": types.CompletionItemKind.Function,
    "keyword": types.CompletionItemKind.Keyword,
}

Result = TypeVar("Result")


class _Text:
    """One version of a file, and its places in the editor's units, which are UTF-16 by default."""

    def __init__(self, text: str, name: str, codec: PositionCodec) -> None:
        self.text, self._name, self._codec = text, name, codec

    @cached_property
    def source(self) -> Source:
        return Source.of_text(self.text, self._name)

    @cached_property
    def lines(self) -> list[str]:
        """pygls's own lines also end at a form feed or U+2028, and an editor's do not."""
        return _LINE_END.split(self.text)

    def position(self, line: int, column: int) -> types.Position:
        """Both count from 0. A column past the end of its line goes on into the next."""
        while column > len(self.lines[line]) and line + 1 < len(self.lines):
            line, column = line + 1, column - len(self.lines[line]) - 1
        return types.Position(line, self._codec.client_num_units(self.lines[line][:column]))

    def place(self, position: types.Position) -> tuple[int, int]:
        line = min(position.line, len(self.lines) - 1)
        within = types.Position(0, position.character)
        found = self._codec.position_from_client_units([self.lines[line] + "\n"], within)
        return line, min(found.character, len(self.lines[line]))

    def diagnostic(self, problem: Problem) -> types.Diagnostic:
        line = min(problem.line or 1, len(self.lines)) - 1
        has_mark = line == 0 and self.text.startswith("\ufeff")  # which the reader does not count
        room = len(self.lines[line])
        start = min((problem.column or 1) - 1 + has_mark, room)
        end = start + problem.width if start < room else start
        span = types.Range(self.position(line, start), self.position(line, end))
        severity = _SEVERITIES[problem.severity]
        return types.Diagnostic(span, problem.message, severity, source="treegen")


class _Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts, since pygls would apply a change to its own idea of the lines.
        whole = types.TextDocumentSyncKind.Full
        super().__init__("treegen", __version__, text_document_sync_kind=whole)
        self._checks: dict[str, asyncio.Task[None]] = {}
        self._with_errors: set[str] = set()
        # Apart, so that a long proof about an old text never holds up the errors of the new one.
        self._reading, self._inspecting = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    def text(self, uri: str) -> _Text:
        document = self.workspace.get_text_document(uri)
        return _Text(document.source, document.filename or uri, self.workspace.position_codec)

    def check_soon(self, uri: str) -> None:
        self.stop_checking(uri)
        self._checks[uri] = asyncio.create_task(self._check(uri))

    def stop_checking(self, uri: str) -> None:
        if task := self._checks.pop(uri, None):
            task.cancel()

    async def read(self, reader: Callable[[Source], Result], text: _Text) -> Result:
        return await asyncio.wrap_future(self._reading.submit(reader, text.source))

    async def _check(self, uri: str) -> None:
        await asyncio.sleep(_PAUSE)
        text = self.text(uri)
        version = self.workspace.get_text_document(uri).version
        try:
            problems = await self._problems(uri, text, version)
        except InvalidText as invalid:
            problems = invalid.problems
        except TreegenError as error:
            problems = [Problem("error", str(error))]
        self.publish(uri, list(map(text.diagnostic, problems)), version)

    async def _problems(self, uri: str, text: _Text, version: int | None) -> list[Problem]:
        document = await self.read(read_document, text)
        inspection = asyncio.wrap_future(self._inspecting.submit(check_document, document))
        try:
            await asyncio.wait([inspection], timeout=_PATIENCE)
            if not inspection.done() and uri in self._with_errors:
                self.publish(uri, [], version)
            return await inspection
        finally:
            inspection.cancel()  # if the text changed while it waited for its turn

    def publish(self, uri: str, found: list[types.Diagnostic], version: int | None) -> None:
        self._with_errors.discard(uri)
        if any(each.severity == _SEVERITIES["error"] for each in found):
            self._with_errors.add(uri)
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found, version))


def language_server() -> LanguageServer:
    server = _Server()

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: types.DidOpenTextDocumentParams) -> None:
        server.check_soon(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def changed(params: types.DidChangeTextDocumentParams) -> None:
        server.check_soon(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        server.stop_checking(params.text_document.uri)
        server.publish(params.text_document.uri, [], None)

    @server.feature(types.TEXT_DOCUMENT_FORMATTING)
    async def formatting(params: types.DocumentFormattingParams) -> list[types.TextEdit] | None:
        text = server.text(params.text_document.uri)
        try:
            tidy = (await server.read(formatted, text)).decode()
        except InvalidText:  # its errors are on show
            return None
        end = text.position(len(text.lines) - 1, len(text.lines[-1]))
        whole = types.Range(types.Position(0, 0), end)
        return [] if tidy == text.text else [types.TextEdit(whole, tidy)]

    @server.feature(
        types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=['"', "`"])
    )
    def completion(params: types.CompletionParams) -> list[types.CompletionItem]:
        text = server.text(params.text_document.uri)
        line, column = text.place(params.position)
        start, end, choices = completion_at(text.lines, line, column)
        span = types.Range(text.position(line, start), text.position(line, end))
        return [
            types.CompletionItem(
                spelling,
                kind=_KINDS.get(kind, types.CompletionItemKind.Variable),
                detail=kind,
                sort_text=f"{number:07}",
                text_edit=types.TextEdit(span, spelling),
            )
            for number, (spelling, kind) in enumerate(choices)
        ]

    return server
