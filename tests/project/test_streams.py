"""A command does its job and gives its verdict, whatever becomes of what it prints."""

import io
import os
import subprocess
import sys
from contextlib import redirect_stdout

import pytest

import treegen
from support.hazards import HAZARDS
from treegen.cli.main import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    treegen.export(HAZARDS["weather"](), "weather.tree")
    text = 'format 1\nfeature x: number\ntarget y: {"好", "坏"}\ntree:\n    return "好"\n'
    (tmp_path / "good.tree").write_text(text, encoding="utf-8")
    (tmp_path / "bad.tree").write_text(text.replace('return "好"', 'return "坏"'), encoding="utf-8")


def treegen_into(output, *arguments, **environment):
    command = [sys.executable, "-m", "treegen", *arguments]
    return subprocess.run(
        command, stdout=output, stderr=subprocess.PIPE, env=os.environ | environment, check=False
    )


@pytest.mark.parametrize(
    ("arguments", "status"),
    [(["show", "weather.tree"], 0), (["diff", "good.tree", "bad.tree"], 1), (["--help"], 0)],
)
def test_a_closed_pipe_changes_no_exit_status(arguments, status):
    reader, writer = os.pipe()
    os.close(reader)
    result = treegen_into(writer, *arguments)
    os.close(writer)
    assert (result.returncode, result.stderr) == (status, b"")


def test_output_that_cannot_be_written_is_an_error():
    reader = os.open(os.devnull, os.O_RDONLY)
    result = treegen_into(reader, "show", "weather.tree")
    os.close(reader)
    assert (result.returncode, result.stderr) == (2, b"cannot print: Bad file descriptor\n")


def test_a_narrow_encoding_gets_escapes():
    result = treegen_into(subprocess.PIPE, "show", "good.tree", PYTHONIOENCODING="latin-1")
    assert result.returncode == 0
    assert b"\\u597d" in result.stdout


def test_show_prints_to_a_stream_of_text_alone():
    with redirect_stdout(io.StringIO()) as printed:
        main(["show", "weather.tree"], standalone_mode=False)
    assert 'outlook == "Overcast"' in printed.getvalue()
