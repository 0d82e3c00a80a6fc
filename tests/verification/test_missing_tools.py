import treegen
from support.commands import run
from support.hazards import HAZARDS


def test_with_no_files_a_target_without_its_tools_is_named_and_left_out(tmp_path, monkeypatch):
    treegen.export(HAZARDS["weather"](), tmp_path / "m.tree")
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.delenv("JAVA_HOME", raising=False)
    printed = run("verify", tmp_path / "m.tree").stdout
    assert "Left out C99: no compiler found" in printed
    assert [line.split()[-1] for line in printed.splitlines() if "Python" in line] == ["agrees"]
