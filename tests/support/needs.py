"""Tools and data that a test needs. CI has them all, so there an absence fails the test."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def absent(reason):
    if os.environ.get("TREEGEN_REQUIRE_ALL"):
        pytest.fail(reason)
    pytest.skip(reason)


def tool(name):
    return shutil.which(name) or absent(f"{name} is not installed")


def data_file(relative):
    """A file among the data sets that are too large, or not free enough, to keep here."""
    folder = os.environ.get("TREEGEN_DATA")
    if not folder:
        pytest.skip(f"set TREEGEN_DATA to a folder with {relative}")
    if not (Path(folder) / relative).exists():
        absent(f"TREEGEN_DATA does not name a folder with {relative}")
    return (Path(folder) / relative).resolve()
