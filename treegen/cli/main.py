"""The `treegen` command: finds the subcommand, and turns errors into messages."""

import atexit
import gc
import signal
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from treegen import TreegenError, TreegenWarning, __version__
from treegen.cli.streams import guarded_streams

# In the order of a model's life. Each is a module here with a `command`.
_COMMANDS = (
    *("train", "rank", "show", "eval", "predict", "explain"),
    *("check", "fmt", "diff", "prove", "refit", "export", "verify", "bench", "lsp"),
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"treegen.cli.{cmd_name}").command if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # click would exit with 1, which here means a disagreement
            ctx.exit(128 + signal.SIGINT)
        except MemoryError:
            raise TreegenError(f"treegen {ctx.invoked_subcommand}: out of memory") from None

    def main(self, *args: Any, **kwargs: Any) -> Any:
        atexit.register(gc.freeze)  # collecting garbage on the way out is a sixth of a short run
        with guarded_streams(), warnings.catch_warnings():
            warnings.simplefilter("always", TreegenWarning)
            warnings.showwarning = _show_warning
            try:
                return super().main(*args, **kwargs)
            except TreegenError as error:
                click.echo(error, err=True)
                sys.exit(2)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"warning: {message}", err=True)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="treegen", message="%(prog)s %(version)s")
def main() -> None:
    """Decision trees as source code: train or import one, edit it as text, export it exactly.

    \b
    treegen train data.csv -o model.tree
    treegen export model.tree -o model.hpp -o model.py -o model.onnx --verify
    """
