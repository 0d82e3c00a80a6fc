"""The C++17 header, in each of its styles."""

from treegen.exporters.target import NAME, Option, Target, deferred

# Each is a module here with `core(model) -> Core`.
STYLES = ("nodes", "branches", "fast")

_STYLE = Option(
    "style", "The form of the C++.  [default: nodes for one tree, fast for several]", choices=STYLES
)
_RUN = deferred("cpp.runner:run")

TARGETS = (
    Target(
        ".hpp",
        deferred("cpp.header:render"),
        _RUN,
        (NAME, _STYLE),
        forms={f"C++ {style}": {"style": style} for style in STYLES},
        run_all=deferred("cpp.runner:run_all"),
    ),
    Target(".cpp", deferred("cpp.header:render_with_main"), _RUN, (NAME, _STYLE)),
)
