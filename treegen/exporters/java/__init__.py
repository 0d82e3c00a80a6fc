"""The Java class."""

from treegen.exporters.target import NAME, Option, Target, deferred

TARGETS = (
    Target(
        ".java",
        deferred("java.source:render"),
        deferred("java.runner:run"),
        (NAME, Option("package", "The package of a Java class, such as com.example.risk.")),
        forms={"Java": {}},
        run_all=deferred("java.runner:run_all"),
    ),
)
