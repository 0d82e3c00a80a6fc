import runpy

from support.needs import ROOT


def test_the_example_of_every_target_is_current():
    fresh = runpy.run_path(str(ROOT / "examples/regenerate.py"))["contents"]()
    kept = {path: path.read_bytes() for path in (ROOT / "examples/generated").glob("*.*")}
    stale = sorted(path.name for path in fresh | kept if fresh.get(path) != kept.get(path))
    assert not stale, "run `make examples`"
