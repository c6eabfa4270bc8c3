"""The last steps for a catalog: carry over names, apply what the folder knows, redact and write."""

from copy import copy
from pathlib import Path

from msgspec.structs import replace

from har_to_tools.catalog.descriptions import Proposals
from har_to_tools.catalog.learned import LearnedResponses
from har_to_tools.catalog.model import Catalog
from har_to_tools.catalog.signature import keep_argument_names
from har_to_tools.export.folder import write_redacted_outputs, written_openapi_version
from har_to_tools.export.openapi import OpenApiVersion
from har_to_tools.files import locked_folder
from har_to_tools.history.diff import diff
from har_to_tools.history.news import api_facts, has_news
from har_to_tools.infer.corrections import without_corrections
from har_to_tools.infer.overrides import Overrides
from har_to_tools.pipeline.learned import add_learned_responses
from har_to_tools.privacy.scanning import Scanner
from har_to_tools.privacy.stored import scrub_stored_catalog
from har_to_tools.privacy.vocabulary import Vocabulary

# By the value of --openapi, and of a site's `openapi` setting.
OPENAPI_VERSIONS: dict[str, OpenApiVersion] = {"3.0": "3.0.3", "3.1": "3.1.0"}


def carry_over_argument_names(
    catalog: Catalog, previous: Catalog | None, vocabulary: Vocabulary, overrides: Overrides, folder: Path
) -> None:
    """Give the arguments in `catalog` the names that they have in the catalog that it replaces.

    Leaks are removed from `previous` first, and the folder's descriptions that repeat one are deleted.
    """
    if previous:
        previous = scrub_stored_catalog(previous, catalog, vocabulary, folder).catalog
    keep_argument_names(catalog, previous, overrides.parameter_names)


def carry_over_date(catalog: Catalog, previous: Catalog | None, today: str = "") -> None:
    """Keep the date of the last change, unless the API differs from that of `previous`.

    A change has the date of the recording that shows it, or `today` if there is no recording.
    """
    if previous is None or (catalog.changed_on and catalog.changed_on == previous.changed_on):
        return
    old, new = without_corrections(previous), without_corrections(catalog)  # the comparisons take off the guesses
    if api_facts(old) == api_facts(new) and not has_news(diff(old, new), new):
        catalog.changed_on = previous.changed_on or catalog.changed_on
    else:
        catalog.changed_on = catalog.changed_on or today


def openapi_version_for(choice: str | None, folder: Path) -> OpenApiVersion:
    """The version that a site's `openapi` setting chooses. Without the setting, the folder keeps its own."""
    return OPENAPI_VERSIONS[choice] if choice else written_openapi_version(folder)


def describe_and_redact(
    catalog: Catalog, folder: Path, scanner: Scanner, overrides: Overrides | None = None
) -> Catalog:
    """Return a copy with the folder's learned responses and descriptions. It is redacted, since they are text too."""
    learned = LearnedResponses.load(folder)
    if learned.operations:
        catalog = add_learned_responses(catalog, learned, overrides or Overrides.load_from_folder(folder))
    catalog = replace(catalog, operations=[copy(operation) for operation in catalog.operations])
    Proposals.load(folder).apply(catalog)
    return scanner.redact(catalog)


def write_folder(
    catalog: Catalog,
    folder: Path,
    scanner: Scanner | None = None,
    openapi_version: OpenApiVersion | None = None,
    overrides: Overrides | None = None,
) -> Catalog:
    """Apply learned responses and descriptions, redact, scan and write every output file. Return what was written.

    Without `scanner`, only keys of well-known formats are found. The other options default to the folder's own.
    """
    scanner = scanner or Scanner()
    with locked_folder(folder):  # a call may be learning a response
        catalog = describe_and_redact(catalog, folder, scanner, overrides)
        write_redacted_outputs(catalog, folder, openapi_version or written_openapi_version(folder), scanner)
    return catalog
