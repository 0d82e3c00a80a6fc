"""The Python module."""

from treegen.exporters.target import Target, deferred

TARGETS = (
    Target(
        ".py",
        deferred("python.module:render"),
        deferred("python.runner:run"),
        forms={"Python": {}},
    ),
)
