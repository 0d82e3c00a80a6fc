"""Trees in Graphviz's language."""

import html
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from treegen.analysis import answers
from treegen.exporters.picture.colours import GREY, VALUE_COLOUR, class_colours, tint
from treegen.exporters.picture.sketch import Shown, gist_of, sketch, tree_title
from treegen.exporters.picture.wording import branch_words, plain, split_words, wrapped
from treegen.exporters.rendering import render_template
from treegen.ir import Model, Tree
from treegen.ir.floats import Floats
from treegen.ir.structured import node_weights

_BAR_WIDTH = 72  # points
_WHITE = "#FFFFFF"


class _Box(NamedTuple):
    node: int
    title: str
    bar: dict[str, int]  # each colour's width
    remark: str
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
    colours = _colours(model, [model.trees[number] for number in depths])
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
        caption=html.escape(caption),
    )


def _markup(text: str) -> str:
    """Graphviz reads `\\N` and the like even in markup."""
    lines = (line.replace("\\", "\\\\") for line in wrapped(text))
    return "<br/>".join(map(html.escape, lines)) or " "


def _colours(model: Model, trees: list[Tree]) -> list[str]:
    if not answers.has_class_leaves(model):
        return []
    winners = np.concatenate([answers.leaf_classes(model, tree) for tree in trees])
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
        self._values = answers.leaf_values(model, tree)
        self._evidence = answers.leaf_evidence(tree)
        if colours:
            self._classes = answers.leaf_classes(model, tree)
        else:
            self._answers = answers.leaf_answers(model, tree)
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
        remark = f"n = {answers.weight_text(weights.sum())}" if weights.any() else ""
        if shown.hidden_leaves:
            gist = gist_of(self._model, self._tree, shown, self._weights, self._values)
            title = "<br/>".join(map(_markup, [f"… {shown.hidden_leaves:,} leaves", *gist]))
            return _Box(node, title, bar, remark, tint(GREY, 0.2), "rounded,dashed")
        title = _markup(split_words(self._model, self._tree.condition(node)))
        return _Box(node, title, bar, remark)

    def _leaf(self, node: int, leaf: int) -> _Box:
        remark, style = self._evidence[leaf], "solid"
        if self._tree.leaves.weights[leaf] > 0 and not self._weights[node].any():
            remark, style = "default", "dashed"  # it only repeats the weights of its fan
        if not self._colours:
            fill = tint(VALUE_COLOUR, 0.05 + 0.45 * self._heights[leaf])
            return _Box(node, _markup(self._answers[leaf]), {}, remark, fill, style)
        position = self._classes[leaf]
        title = _markup(plain((self._model.classes or ())[position]))
        fill = tint(self._colours[position], 0.18)
        return _Box(node, title, self._bar(self._values[leaf]), remark, fill, style)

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
