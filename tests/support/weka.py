"""Running Debian's Weka, as an oracle and as a peer."""

import re
import subprocess
from pathlib import Path

from support import needs

JAR = Path("/usr/share/java/weka.jar")
_LINE = re.compile(
    r"(?P<indent>(\|   )*)(?P<name>\S+) (?P<operator><=|>|=) (?P<value>[^:\s]+)"
    r"(: \S+ \((?P<weight>[\d.]+)(/(?P<errors>[\d.]+))?\))?"
)


def j48_output(frame, flags, folder):
    """The target is the last column. Names and values hold no blanks, but for the classes."""
    if not JAR.exists():
        needs.absent("weka is not installed")
    lines = ["@relation data"]
    for name, column in frame.items():
        values = ",".join(f'"{value}"' for value in sorted(column.dropna().unique()))
        lines.append(
            f"@attribute {name} " + ("numeric" if column.dtype.kind in "if" else f"{{{values}}}")
        )
    cells = frame.map(lambda cell: f'"{cell}"' if isinstance(cell, str) else repr(cell))
    lines += ["@data", *map(",".join, cells.mask(frame.isna(), "?").to_numpy())]
    (folder / "data.arff").write_text("\n".join(lines))
    command = [
        "java",
        "-cp",
        JAR,
        "weka.classifiers.trees.J48",
        "-t",
        folder / "data.arff",
        "-no-cv",
    ]
    return subprocess.run([*command, *flags], check=True, capture_output=True, text=True).stdout


def j48_tree(frame, flags, folder):
    """In the form of j48_trees.json, with what Weka prints in place of a leaf's class weights."""
    frame = frame.assign(**{frame.columns[-1]: frame.iloc[:, -1].str.replace(" ", "_")})
    path = [{}]
    for line in j48_output(frame, flags, folder).split("---\n\n")[1].split("\n\n")[0].splitlines():
        found = _LINE.fullmatch(line)
        del path[len(found["indent"]) // 4 + 1 :]
        node, child = path[-1], {}
        node["attribute"] = found["name"]
        node.setdefault("children", []).append(child)
        if found["operator"] == "=":
            node.setdefault("values", []).append(found["value"])
        else:
            node["threshold"] = float(found["value"])
        if found["weight"]:
            child["printed"] = [float(found["weight"]), float(found["errors"] or 0)]
            child["weights"] = child["printed"][:1]
        path.append(child)
    return path[0]
