"""Runs each page's `console` and `python` blocks, in order, in a scratch folder."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.needs import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:^<!-- file: (\S+) -->\n+)?^```(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)
STATUS = re.compile(r"# exit status (\d+)$")  # a command without this comment must succeed


def check_console(block, folder):
    _, *parts = COMMAND.split(block)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for command, shown in zip(parts[::2], parts[1::2], strict=True):
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=folder,
            env={**os.environ, "PATH": path},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        stated = STATUS.search(command)
        assert done.returncode == int(stated[1] if stated else 0), f"{command}\n{done.stdout}"
        assert "Traceback" not in done.stdout, done.stdout
        rest = " ".join(done.stdout.split())
        for piece in (
            " ".join(each.split()) for line in shown.splitlines() for each in line.split("...")
        ):
            assert piece in rest, f"{command}\ndid not print {piece!r}, but\n{done.stdout}"
            rest = rest[rest.index(piece) + len(piece) :]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page_runs_and_its_links_lead_somewhere(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    for link in re.findall(r"\]\((?!https?:)([^)#\s]+)", BLOCK.sub("", text)):
        assert (page.parent / link).exists(), link
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    namespace = {}
    for name, language, block in BLOCK.findall(text):
        if name:
            Path(name).write_text(block, encoding="utf-8")
        elif language == "console":
            check_console(block, tmp_path)
        elif language == "python":
            exec(compile(block, page.name, "exec"), namespace)
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__", "")).startswith(str(tmp_path)):
            del sys.modules[name]  # the next page may export another file of this name
