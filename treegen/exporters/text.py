"""The `.tree` target. The writer lives beside the reader, which it must match."""

from treegen.dsl.writer import write
from treegen.exporters.rendering import Rendered
from treegen.ir import Model


def render(model: Model) -> Rendered:
    return Rendered(write(model))
