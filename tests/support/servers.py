"""The servers that tests may use. `.ci/run` starts them on loopback."""

import os

import pytest

from support.needs import absent

ON_SPARK = pytest.mark.xdist_group("spark")  # one worker runs them all, in its one session


def postgres_url():
    return os.environ.get("TREEGEN_TEST_POSTGRES") or absent(
        "set TREEGEN_TEST_POSTGRES to the URL of a PostgreSQL server"
    )


def run_options(export_options):
    """What a target's runner needs for a file that was exported so."""
    return {"postgres": postgres_url()} if export_options.get("dialect") == "postgres" else {}
