"""Rewrites generated/: the weather tree in every target that can be run."""

from pathlib import Path

import treegen
from treegen.exporters.registry import TARGETS
from treegen.exporting import render_all

EXAMPLES = Path(__file__).parent


def contents() -> dict[Path, bytes]:
    model = treegen.train(EXAMPLES / "weather.csv", algorithm="id3")
    paths = [
        EXAMPLES / "generated" / f"{'Weather' if suffix == '.java' else 'weather'}{suffix}"
        for suffix, target in TARGETS.items()
        if target.run and suffix != ".so"
    ]
    return {path: each.content for path, each in render_all(model, paths, {}).items()}


if __name__ == "__main__":
    for path, content in contents().items():
        path.write_bytes(content)
