"""Pictures of a model."""

from treegen.exporters.target import Option, Target, deferred

_OPTIONS = (Option("max_depth", "Levels to draw in a picture.", int),)

TARGETS = (
    Target(
        ".dot",
        deferred("picture.files:render_dot"),
        options=_OPTIONS,
        omits_zeros=True,
    ),
    Target(
        ".svg",
        deferred("picture.files:render_svg"),
        options=_OPTIONS,
        omits_zeros=True,
        # Our graph's name, without the XML prologue that Graphviz itself writes.
        signature=rb"\A<svg [^>]*>\s*<g [^>]*>\s*<title>tree</title>",
    ),
)
