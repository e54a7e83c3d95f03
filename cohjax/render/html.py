"""Results as HTML, from the templates. Every value is escaped, and nothing is fetched or run."""

from functools import cache
from typing import TYPE_CHECKING, Any

from cohjax.render.strings import inert, one_line, percent
from cohjax.render.views import ROLE_KEY, grid_rows

if TYPE_CHECKING:
    from jinja2 import Environment


def render(template: str, *, page: bool = False, **values: Any) -> str:
    """Fill a template, as a whole page or as a fragment whose styles touch nothing around it."""
    return _environment().get_template(f"{template}.html").render(page=page, **values)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined
    from markupsafe import escape

    environment = Environment(
        loader=PackageLoader("cohjax.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: one_line(value) if type(value) is str else value,
    )
    environment.filters["percent"] = percent
    environment.filters["verbatim"] = lambda text: escape(inert(text))
    environment.globals.update(role_key=ROLE_KEY, grid_rows=grid_rows)
    return environment
