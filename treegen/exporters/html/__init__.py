"""One page that needs no network, for the person who signs a model off."""

from treegen.exporters.target import Target, deferred

TARGETS = (
    Target(
        ".html",
        deferred("html.page:render"),
        deferred("html.runner:run"),
        forms={"HTML": {}},
        shows_policy=True,
    ),
)
