"""Adding the guesses from kin to a catalog that is to be published, and taking them off one that is to be merged."""

from har_to_tools.catalog.kin import without_kin
from har_to_tools.catalog.model import Catalog
from har_to_tools.infer.corrections import without_corrections
from har_to_tools.infer.overrides import Overrides
from har_to_tools.merge.expected import require_expected
from har_to_tools.merge.kin.step import add_kin


def hide_fields_and_add_kin(catalog: Catalog, overrides: Overrides) -> Catalog:
    """Hide fields before the guesses, so that none is copied, and after, since a pattern may name a guessed one."""
    catalog = require_expected(overrides.remove_hidden_fields(catalog))
    return overrides.remove_hidden_fields(add_kin(catalog))


def as_sources_show(catalog: Catalog) -> Catalog:
    """Return the catalog without the user's corrections and the guesses from kin."""
    return without_kin(without_corrections(catalog))
