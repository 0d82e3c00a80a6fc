"""What an exporter returns, and the templates that it renders with."""

from functools import cache
from typing import Any, NamedTuple

import jinja2


class Rendered(NamedTuple):
    content: bytes
    notes: tuple[str, ...] = ()  # for the user: sizes, or the bound of a lossy option


def render_template(template: str, /, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    # No autoescape: values arrive already escaped for their own language.
    return jinja2.Environment(
        loader=jinja2.PackageLoader("treegen_templates", "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
