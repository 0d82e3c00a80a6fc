import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import needs


def test_the_embedding_example_runs():
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "CXX": needs.tool("g++")}
    script = needs.ROOT / "examples" / "embed_cpp" / "run.sh"
    printed = subprocess.check_output(["sh", script], env=environment, text=True)
    assert printed.splitlines()[-4:] == [
        "Sunny and humid: No",
        "Foggy: P(Yes) = 0.642857",  # 9 of the 14 days
        "Batch: P(Yes) = 1 and 0",
        "The root tests outlook and has 3 children",
    ]


@pytest.mark.thorough
def test_cmake_makes_the_header_again_when_the_tree_changes(tmp_path):
    source = shutil.copytree(needs.ROOT / "examples" / "cmake_cpp", tmp_path / "source")
    build, programs = tmp_path / "build", f"-DCMAKE_PROGRAM_PATH={Path(sys.executable).parent}"
    subprocess.run([needs.tool("cmake"), "-S", source, "-B", build, programs], check=True)

    def answer():
        subprocess.run(["cmake", "--build", build], check=True)
        return subprocess.check_output([build / "play"], text=True)

    assert answer() == "No\n"
    tree = source / "weather.tree"
    tree.write_text(tree.read_text().replace('return "No" {"No": 3}', 'return "Yes"'))
    assert answer() == "Yes\n"
