"""C and C++ refuse the same flags."""

import subprocess

import pytest

import treegen
from support import needs
from support.hazards import HAZARDS


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
@pytest.mark.parametrize("suffix", [".h", pytest.param(".hpp", marks=pytest.mark.thorough)])
def test_flags_that_change_arithmetic_stop_the_build(compiler, suffix, tmp_path):
    treegen.export(HAZARDS["soft_votes"](), tmp_path / f"m{suffix}")
    source = (tmp_path / f"m{suffix}").read_text()

    def errors(flags):
        command = [
            needs.tool(compiler),
            *flags.split(),
            "-std=c++17",
            "-fsyntax-only",
            "-xc++",
            "-",
        ]
        done = subprocess.run(command, input=source, capture_output=True, text=True)
        return done.stderr if done.returncode else ""

    assert errors("-O2") == ""
    reordering = "-fassociative-math -fno-signed-zeros -fno-trapping-math"
    for flags in ("-ffast-math", "-freciprocal-math", "-ffinite-math-only", reordering):
        assert "-fno-fast-math" in errors(flags), flags
        assert errors(f"{flags} -fno-fast-math") == "", flags
    if compiler == "g++":
        assert "-mfpmath=sse" in errors("-mfpmath=387")
