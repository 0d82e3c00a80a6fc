"""`treegen lsp`."""

import os
from importlib.util import find_spec

import click

from treegen import TreegenError


@click.command("lsp")
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # some editors add it
def command() -> None:
    """Run the language server for an editor, on standard input and output."""
    if find_spec("pygls") is None:
        raise TreegenError("the language server needs pygls: pip install 'pygls>=2'")
    from treegen.lsp.server import language_server

    language_server().start_io()
    os._exit(0)  # Python would first wait for a proof that nobody wants any more
