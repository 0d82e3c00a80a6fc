"""One clear message, exit status 2, and no file harmed."""

import pytest

import treegen
from support.commands import run
from support.hazards import HAZARDS
from support.needs import ROOT

WEATHER = ROOT / "examples/weather.csv"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    treegen.export(HAZARDS["weather"](), "good.tree")
    (tmp_path / "broken.tree").write_text("format 1\nfeature x number\n")
    (tmp_path / "empty.csv").write_text("")
    (tmp_path / "old.py").write_text("old")
    (tmp_path / "folder.hpp").mkdir()
    return tmp_path


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "absent.csv"], "absent.csv"),
        (["train", "empty.csv"], "empty.csv"),
        (["train", WEATHER, "--target", "plya"], "'play'"),
        (["train", WEATHER, "-o", "m.java"], "m.java: the suffix"),
        (["export", "absent.tree"], "absent.tree: No such file"),
        (["export", "broken.tree"], "broken.tree:2:"),
        (["export", "good.tree", "-o", "nowhere/m.hpp"], "nowhere/m.hpp: No such file"),
        (["export", "good.tree", "-o", "folder.hpp"], "folder.hpp: this is not a regular file"),
        (["export", "good.tree", "--style", "fast"], "'style' does not apply to old.py"),
        (["export", "good.tree", "-o", "m.onnx", "--onnx-opset", "4"], "m.onnx: "),
    ],
)
def test_nothing_is_written(arguments, message, folder):
    before = sorted(folder.iterdir())
    assert message in run(*arguments, "-o", "old.py", status=2).stderr
    assert (folder / "old.py").read_text() == "old"
    assert sorted(folder.iterdir()) == before


def test_a_file_keeps_its_mode_and_a_link_stays_a_link(folder):
    (folder / "old.py").chmod(0o750)
    (folder / "link.py").symlink_to("old.py")
    run("export", "good.tree", "-o", "link.py")
    assert (folder / "link.py").is_symlink()
    assert "def predict" in (folder / "old.py").read_text()
    assert (folder / "old.py").stat().st_mode & 0o777 == 0o750


def test_a_name_past_the_limit_is_refused(folder):
    text = (folder / "good.tree").read_text().replace("outlook", "n" * 4_001)
    (folder / "long.tree").write_text(text)
    assert "4,001 is past treegen's limit" in run("show", "long.tree", status=2).stderr


def test_running_out_of_memory_is_a_message(monkeypatch):
    monkeypatch.setattr(treegen, "load", lambda path: bytearray(1 << 62), raising=False)
    assert run("show", "good.tree", status=2).stderr == "treegen show: out of memory\n"


def test_a_small_file_of_many_classes_does_not_become_a_huge_export(folder):
    classes = ", ".join(map(str, range(10_001)))
    rules = "".join(f" if x < {n}:\n  return {n}\n" for n in range(1000))
    text = f"format 1\nfeature x: number\ntarget y: {{{classes}}}\ntree:\n{rules} return 0\n"
    (folder / "wide.tree").write_text(text)
    message = run("export", "wide.tree", "-o", "wide.py", status=2).stderr
    assert "10,010,000 is past treegen's limit of 10,000,000" in message
