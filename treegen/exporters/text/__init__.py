"""The `.tree` file."""

from treegen.dsl.source import SIGNATURE
from treegen.exporters.target import Target, deferred

TARGETS = (
    Target(
        ".tree",
        deferred("text.file:render"),
        deferred("text.file:run"),
        forms={"text": {}},
        is_source=True,
        omits_zeros=True,
        signature=SIGNATURE,
    ),
)
