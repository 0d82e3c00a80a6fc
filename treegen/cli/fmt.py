"""`treegen fmt`."""

from pathlib import Path

import click

import treegen
from treegen.cli.options import FILE


@click.command("fmt")
@click.argument("files", metavar="FILE...", type=FILE, nargs=-1, required=True)
@click.option("--check", is_flag=True, help="Change nothing; exit with status 1 if any would.")
def command(files: tuple[Path, ...], check: bool) -> None:
    """Rewrite .tree files in the standard layout, keeping comments."""
    status = 0
    for file in files:
        try:
            differs = treegen.fmt(file, check=check)
        except treegen.TreegenError as error:
            click.echo(error, err=True)
            status = 2
            continue
        verdict = "would be reformatted" if check else "reformatted"
        click.echo(f"{file}: {verdict if differs else 'already formatted'}")
        status = max(status, int(check and differs))
    click.get_current_context().exit(status)
