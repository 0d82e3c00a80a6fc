"""The Go package."""

from treegen.exporters.target import NAME, Target, deferred

TARGETS = (
    Target(
        ".go",
        deferred("go.source:render"),
        deferred("go.runner:run"),
        (NAME,),
        forms={"Go": {}},
        run_all=deferred("go.runner:run_all"),
    ),
)
