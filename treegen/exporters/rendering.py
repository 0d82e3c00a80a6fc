"""The templates that exporters render with."""

from functools import cache
from typing import Any

import jinja2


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
