from click.testing import CliRunner

from treegen.cli.main import main


def run(*arguments, stdin=None, status=0):
    """Run `treegen` in this process. A traceback or another exit status fails the test."""
    words = [str(argument) for argument in arguments]
    result = CliRunner().invoke(main, words, input=stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result
