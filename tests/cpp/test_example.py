import os
import subprocess
import sys
from pathlib import Path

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
