"""The JavaScript module."""

from treegen.exporters.target import Target, deferred

TARGETS = (
    Target(
        ".js",
        deferred("javascript.module:render"),
        deferred("javascript.runner:run"),
        forms={"JavaScript": {}},
    ),
)
