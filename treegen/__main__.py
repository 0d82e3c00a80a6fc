"""The start of the `treegen` command."""

import signal
import sys


def run() -> None:
    try:
        from treegen.cli.main import main

        main(prog_name="treegen")
    except KeyboardInterrupt:  # while loading, before the commands can hear it
        sys.exit(128 + signal.SIGINT)


if __name__ == "__main__":
    run()
