"""Trees in Graphviz's language."""

import html
import textwrap
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from treegen.exporters.picture.sketch import (
    Shown,
    branch_words,
    gist_of,
    let_lines,
    plain,
    sketch,
    split_words,
    tree_title,
    wrapped,
)
from treegen.exporters.rendering import render_template
from treegen.ir import Model, Tree
from treegen.ir.floats import Floats
from treegen.lower import leaf_text
from treegen.lower.multiway import node_weights

_BAR_WIDTH = 72  # points
_MAX_LETS = 8
_LET_WIDTH = 80  # characters
_WHITE = "#FFFFFF"

# Okabe and Ito's palette, then three of Paul Tol's muted colours.
_PALETTE = (
    *("#E69F00", "#0072B2", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442"),
    *("#332288", "#882255", "#999933"),
)
GREY = "#BBBBBB"
VALUE_COLOUR = _PALETTE[1]


class _Box(NamedTuple):
    node: int
    title: str
    bar: dict[str, int]  # each colour's width
    comment: str
    fill: str = _WHITE
    style: str = "rounded"


class _Edge(NamedTuple):
    parent: int | None
    child: int
    main: str
    also: str


class _Drawing(NamedTuple):
    number: int
    title: str
    boxes: list[_Box]
    edges: list[_Edge]


def dot_source(model: Model, depths: Mapping[int, int | None], caption: str = "") -> str:
    """`depths` has each tree to draw, and how deep."""
    if model.class_factors:
        caption = "; ".join(filter(None, [caption, "counts are weighted by class"]))
    trees = [model.trees[number] for number in depths]
    colours, lets = _colours(model, trees), let_lines(model, trees)
    if len(lets) > _MAX_LETS:
        lets[_MAX_LETS:] = [f"and {len(lets) - _MAX_LETS:,} more lets"]
    legend = [
        (colour, _markup(plain(label)))
        for colour, label in zip(colours, model.classes or (), strict=False)
        if colour != GREY
    ]
    return render_template(
        "picture/tree.dot.j2",
        drawings=[_drawing(model, number, depth, colours) for number, depth in depths.items()],
        target=_markup(", ".join(map(plain, model.targets))),
        legend=[*legend, (GREY, "the rest")] if GREY in colours else legend,
        lets=[_escaped(textwrap.shorten(line, _LET_WIDTH, placeholder=" …")) for line in lets],
        caption=html.escape(caption),
    )


def _markup(text: str) -> str:
    return "<br/>".join(map(_escaped, wrapped(text))) or " "


def _escaped(line: str) -> str:
    """Graphviz reads `\\N` and the like even in markup."""
    return html.escape(line.replace("\\", "\\\\"))


def _colours(model: Model, trees: list[Tree]) -> list[str]:
    if not leaf_text.has_class_leaves(model):
        return []
    winners = np.concatenate([leaf_text.leaf_classes(model, tree) for tree in trees])
    return class_colours(np.bincount(winners, minlength=model.n_outputs).astype(np.float64))


def _drawing(model: Model, number: int, depth: int | None, colours: list[str]) -> _Drawing:
    tree = model.trees[number]
    painter = _Painter(model, tree, colours)
    nodes = list(sketch(tree, depth))
    edges = []
    for shown in nodes[1:]:
        main, also = branch_words(model, shown)
        edges.append(_Edge(shown.parent, shown.node, _markup(main), also))
    title = _markup(tree_title(model, number)) if len(model.trees) > 1 else ""
    return _Drawing(number, title, list(map(painter.box, nodes)), edges)


class _Painter:
    def __init__(self, model: Model, tree: Tree, colours: list[str]) -> None:
        self._model, self._tree, self._colours = model, tree, colours
        self._is_leaf = tree.is_leaf
        self._weights = node_weights(tree)
        self._values = leaf_text.leaf_values(model, tree)
        self._evidence = leaf_text.leaf_evidence(tree, model)
        if colours:
            self._classes = leaf_text.leaf_classes(model, tree)
        else:
            self._answers = leaf_text.leaf_answers(model, tree)
            # By rank, so that one extreme leaf does not leave all the others white.
            distinct, ranks = np.unique(self._values[:, 0], return_inverse=True)
            self._heights = ranks / max(1, len(distinct) - 1)

    def box(self, shown: Shown) -> _Box:
        node = shown.node
        if self._is_leaf[node]:
            return self._leaf(node, int(self._tree.leaf_number[node]))
        weights = self._weights[node]
        has_shares = self._colours and self._tree.leaves.class_weights is not None
        bar = self._bar(weights) if has_shares else {}
        comment = f"n = {leaf_text.weight_text(weights.sum())}" if weights.any() else ""
        if shown.hidden_leaves:
            gist = gist_of(self._model, self._tree, shown, self._weights, self._values)
            title = "<br/>".join(map(_markup, [f"… {shown.hidden_leaves:,} leaves", *gist]))
            return _Box(node, title, bar, comment, tint(GREY, 0.2), "rounded,dashed")
        title = _markup(split_words(self._model, self._tree.condition(node)))
        return _Box(node, title, bar, comment)

    def _leaf(self, node: int, leaf: int) -> _Box:
        comment, style = self._evidence[leaf], "solid"
        if self._tree.leaves.weights[leaf] > 0 and not self._weights[node].any():
            comment, style = (
                "default",
                "dashed",
            )  # it only repeats the weights of its multiway split
        if not self._colours:
            fill = tint(VALUE_COLOUR, 0.05 + 0.45 * self._heights[leaf])
            return _Box(node, _markup(self._answers[leaf]), {}, comment, fill, style)
        position = self._classes[leaf]
        title = _markup(plain((self._model.classes or ())[position]))
        fill = tint(self._colours[position], 0.18)
        return _Box(node, title, self._bar(self._values[leaf]), comment, fill, style)

    def _bar(self, amounts: Floats) -> dict[str, int]:
        total = amounts.sum()
        if not 0 < total < np.inf or amounts.min() < 0:
            return {}
        ends = np.rint(np.cumsum(amounts) / total * _BAR_WIDTH).astype(np.int64)
        widths = np.diff(ends, prepend=0)
        bar: dict[str, int] = {}
        for position in np.flatnonzero(widths).tolist():
            colour = self._colours[position]
            bar[colour] = bar.get(colour, 0) + int(widths[position])
        return bar


def class_colours(importance: Floats) -> list[str]:
    """By class. Where there are too many, the less important ones share grey."""
    colours = [GREY] * len(importance)
    chosen = np.sort(np.argsort(-importance, kind="stable")[: len(_PALETTE)])
    for position, colour in zip(chosen.tolist(), _PALETTE, strict=False):
        colours[position] = colour
    return colours


def tint(colour: str, strength: float) -> str:
    """From white at 0 to the colour itself at 1."""
    channels = (round(255 - strength * (255 - each)) for each in bytes.fromhex(colour[1:]))
    return "#" + bytes(channels).hex().upper()
