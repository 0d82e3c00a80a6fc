"""One page that needs no network, for the person who signs a model off."""

from treegen.exporters.target import Target, deferred

TARGETS = (
    # It has no forms: with no files, `verify` already runs the JavaScript that a page holds.
    Target(".html", deferred("html.page:render"), deferred("html.runner:run"), shows_policy=True),
)
