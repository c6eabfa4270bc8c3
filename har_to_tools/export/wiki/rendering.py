"""Rendering the API reference from its templates."""

from functools import cache
from typing import TYPE_CHECKING

from har_to_tools.catalog.memo import unchanging_catalogs
from har_to_tools.catalog.model import Catalog
from har_to_tools.export.wiki.escaping import cdata, cut, markup_cell, markup_prose, visible
from har_to_tools.export.wiki.outline import LEGEND, MARKER, Outline

if TYPE_CHECKING:
    from jinja2 import Environment

CONFLUENCE_TEMPLATE = "confluence.xml"


@cache
def _environment() -> "Environment":
    # Imported late: most commands render no page.
    from jinja2 import Environment, PackageLoader, StrictUndefined
    from markupsafe import Markup

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters |= {
        "prose": lambda *arguments: Markup(markup_prose(*arguments)),
        "cell": lambda *arguments: Markup(markup_cell(*arguments)),
        "cdata": lambda text: Markup(cdata(text)),
        "cut": cut,
        "visible": visible,
    }
    environment.globals |= {"marker": MARKER, "legend": LEGEND}
    environment.globals |= {"page_of": {}, "openapi": ""}  # a page by itself links to no other
    return environment


def render(template: str, outline: Outline, **extra: object) -> str:
    """Render a template with the outline and the extra variables."""
    return _environment().get_template(template).render(extra, outline=outline, catalog=outline.catalog)


@unchanging_catalogs()
def to_confluence(catalog: Catalog) -> str:
    """Return the API reference in Confluence's storage format."""
    outline = Outline(catalog)
    return render(CONFLUENCE_TEMPLATE, outline, page=outline.whole_page())
