"""The Rust module."""

from treegen.exporters.target import Target, deferred

TARGETS = (
    Target(
        ".rs",
        deferred("rust.source:render"),
        deferred("rust.runner:run"),
        forms={"Rust": {}},
        run_all=deferred("rust.runner:run_all"),
    ),
)
