"""Pictures: Graphviz source, SVG, and what a model shows in Jupyter."""

import shutil
import subprocess
from contextlib import suppress

from treegen.errors import TreegenError
from treegen.exporters.picture.dot import dot_source
from treegen.exporters.picture.sketch import check_max_depth, depth_within, sketch, tree_title
from treegen.exporters.picture.terminal import draw
from treegen.exporters.target import Rendered
from treegen.ir import Model
from treegen.limits import check_limit

# Graphviz takes minutes over some thousands of nodes, and nobody can read the result.
_SVG_TREES = 10
_SVG_NODES = 1_000
_SVG_NODES_ON_REQUEST = 5_000
_NOTEBOOK_TREES = 2
_NOTEBOOK_NODES = 50


def render_dot(model: Model, *, max_depth: int | None = None) -> Rendered:
    check_max_depth(max_depth)
    return Rendered(dot_source(model, dict.fromkeys(range(len(model.trees)), max_depth)).encode())


def render_svg(model: Model, *, max_depth: int | None = None) -> Rendered:
    check_max_depth(max_depth)
    depths = _depths_that_fit(model, _SVG_TREES, _SVG_NODES)
    notes = []
    if max_depth is not None:
        depths = dict.fromkeys(depths, max_depth)
        count = sum(1 for number in depths for _ in sketch(model.trees[number], max_depth))
        check_limit(count, _SVG_NODES_ON_REQUEST, "the nodes in an SVG (lower --max-depth)")
    elif cut := [depth for depth in depths.values() if depth is not None]:
        notes.append(f"drawn to depth {min(cut)}; --max-depth chooses another")
    if caption := _caption(model, len(depths)):
        notes.append(f"shows {caption}; a .dot file has them all")
    return Rendered(_through_graphviz(dot_source(model, depths, caption)).encode(), tuple(notes))


def notebook_view(model: Model) -> dict[str, str]:
    """The top of the first trees: in characters, and as a picture where Graphviz can draw one."""
    depths = _depths_that_fit(model, _NOTEBOOK_TREES, _NOTEBOOK_NODES)
    lines = [repr(model)]
    for number, depth in depths.items():
        lines += [tree_title(model, number)] if len(model.trees) > 1 else []
        lines += map(str, draw(model, model.trees[number], depth))
    view = {"text/plain": "\n".join(lines)}
    with suppress(TreegenError):
        source = dot_source(model, depths, _caption(model, len(depths)))
        view["image/svg+xml"] = _through_graphviz(source)
    return view


def _depths_that_fit(model: Model, n_trees: int, n_nodes: int) -> dict[int, int | None]:
    trees = model.trees[:n_trees]
    return {n: depth_within(tree, n_nodes // len(trees)) for n, tree in enumerate(trees)}


def _caption(model: Model, n_drawn: int) -> str:
    total = len(model.trees)
    return f"the first {n_drawn} of {total:,} trees" if n_drawn < total else ""


def _through_graphviz(source: str) -> str:
    program = shutil.which("dot")
    if program is None:
        raise TreegenError(
            "an SVG needs Graphviz's `dot` on the PATH (apt install graphviz, or brew install "
            "graphviz); a .dot file needs nothing"
        )
    done = subprocess.run([program, "-Tsvg"], input=source.encode(), capture_output=True)
    svg = done.stdout.decode()
    if done.returncode or "<svg" not in svg:
        raise TreegenError(f"Graphviz failed: {done.stderr.decode(errors='replace').strip()}")
    return svg[svg.index("<svg") :]  # what stands before it names Graphviz's version
