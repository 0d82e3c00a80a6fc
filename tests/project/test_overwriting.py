"""No command destroys what a person wrote."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import treegen
from support.commands import run
from support.needs import ROOT, tool
from treegen import TreegenError, TreegenWarning, files
from treegen.exporters.registry import TARGETS

RULE = 'tree:\n    # signed off\n    if outlook == "Overcast":\n        return "No"'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples/weather.csv", "days.csv")
    run("train", "days.csv", "-o", "w.tree")


def add_a_rule(name="w.tree"):
    Path(name).write_text(Path(name).read_text().replace("tree:", RULE))
    return Path(name).read_text()


def retrain(*options, status=0):
    return run("train", "days.csv", "--max-depth", 1, "-o", "w.tree", *options, status=status)


def copies():
    return {path.name: path.read_text() for path in Path().glob("*.bak")}


def test_retraining_over_untouched_files_leaves_no_copy():
    Path("empty.py").touch()
    run("refit", "w.tree", "days.csv")
    retrain("-o", "empty.py")
    run("train", "days.csv", "-o", "w.tree", "-o", "empty.py")
    for depth in (1, 2):
        treegen.export(treegen.train("days.csv", max_depth=depth), "w.tree", "empty.py")
    assert copies() == {}


def test_each_edited_version_is_copied_and_named():
    first = add_a_rule()
    assert "kept as w.tree.bak" in retrain().stdout
    second = add_a_rule()
    with pytest.warns(TreegenWarning, match="kept as w.tree.2.bak"):
        treegen.export(treegen.train("days.csv"), "w.tree")
    assert copies() == {"w.tree.bak": first, "w.tree.2.bak": second}


@pytest.mark.parametrize(
    "step",
    [
        lambda: run("refit", "mine.tree", "days.csv", "-o", "w.tree"),
        lambda: run("export", "mine.tree", "-o", "w.tree"),
        lambda: treegen.export(treegen.load("mine.tree"), "w.tree"),
        lambda: (Path("mine.tree").replace("w.tree"), run("refit", "w.tree", "days.csv")),
    ],
)
def test_an_edit_stays_one_after_passing_through_treegen(step):
    shutil.copy("w.tree", "mine.tree")
    add_a_rule("mine.tree")
    step()
    assert copies() == {}
    retrain()
    assert "# signed off" in copies()["w.tree.bak"]


@pytest.mark.parametrize("suffix", [each for each in TARGETS if each != ".so"])
def test_a_file_is_known_for_treegens_by_its_content_alone(suffix):
    if suffix == ".svg":
        tool("dot")
    path = Path(f"out{suffix}")
    path.write_text("my own work\n")
    with pytest.raises(TreegenError, match="treegen did not write this file"):
        treegen.export("w.tree", "other.py", path)
    assert not Path("other.py").exists()
    assert "kept as" in run("export", "w.tree", "-o", path, "--force").stdout
    assert copies() == {f"{path}.bak": "my own work\n"}
    shutil.rmtree("cache")
    before = path.read_bytes()
    retrain("-o", path)
    assert path.read_bytes() != before


def test_an_input_is_refused_under_any_name():
    Path("link.tree").symlink_to("days.csv")
    assert "also an input" in retrain("-o", "link.tree", status=2).stderr
    text = add_a_rule()
    assert "also an input" in run("export", "w.tree", "-o", "w.tree", status=2).stderr
    run("export", "w.tree", "-o", "w.tree", "--simplify", "--force")
    assert copies() == {"w.tree.bak": text}
    assert "# signed off" in Path("w.tree").read_text()


def test_a_read_only_file_needs_force():
    text = add_a_rule()
    Path("w.tree").chmod(0o444)
    assert "read-only" in retrain(status=2).stderr
    assert "read-only" in run("refit", "w.tree", "days.csv", status=2).stderr
    assert Path("w.tree").read_text() == text
    retrain("--force")
    assert Path("w.tree").stat().st_mode & 0o777 == 0o444
    assert copies() == {"w.tree.bak": text}


def test_folders_are_made_and_links_are_kept():
    os.link("w.tree", "twin.tree")
    retrain("-o", "new/deep/w.tree")
    assert Path("twin.tree").read_text() == Path("new/deep/w.tree").read_text()
    Path("loop.tree").symlink_to("loop.tree")
    for path in ("loop.tree", "days.csv/m.tree"):
        refused = retrain("-o", path, status=2)
        assert (refused.stdout, refused.stderr.split(":")[0]) == ("", path)


@pytest.fixture
def interruptible():
    """A shell's background job starts with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_waits_until_every_file_is_in_place(monkeypatch, interruptible):
    put_in_place = files._put_in_place

    def interrupted(*paths):
        put_in_place(*paths)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(files, "_put_in_place", interrupted)
    run("export", "w.tree", "-o", "a/1.tree", "-o", "a/2.tree", status=130)
    assert sorted(path.name for path in Path("a").iterdir()) == ["1.tree", "2.tree"]


def test_ctrl_c_at_start_up_prints_no_traceback():
    script = """
import runpy, sys
def interrupt(event, arguments):
    if event == "import" and arguments[0] in ("click", "numpy"):
        raise KeyboardInterrupt
sys.addaudithook(interrupt)
runpy.run_module("treegen", run_name="__main__")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")
