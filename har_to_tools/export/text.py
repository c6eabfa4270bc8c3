"""The sentences that describe an operation, for people and for models."""

import re

from har_to_tools.catalog.model import Catalog, Link, Operation
from har_to_tools.catalog.schemas import pointer_keys
from har_to_tools.catalog.signature import Argument
from har_to_tools.protocols.registry import protocol_of


def field_path(pointer: str) -> str:
    """`/dags/0/dag_id` gives `dags[].dag_id`."""
    keys = pointer_keys(pointer)
    return plain("".join("[]" if key == "0" else f".{key}" for key in keys).lstrip("."))


def plain(text: str) -> str:
    """Recorded text without the characters that Markdown or HTML would act on."""
    return re.sub(r"[^\w .,:/@$+\-\[\]]", "_", text)


def source_of(links: list[Link]) -> str:
    return " or ".join(f"{link.operation} (`{field_path(link.pointer)}`)" for link in links)


def links_by_argument(operation: Operation) -> dict[tuple[str, str], list[Link]]:
    grouped: dict[tuple[str, str], list[Link]] = {}
    for link in operation.links:
        grouped.setdefault((link.location, link.argument), []).append(link)
    return grouped


def argument_notes(operation: Operation, argument: Argument) -> list[str]:
    links = [link for link in operation.links if (link.location, link.argument) == (argument.location, argument.name)]
    proposed = operation.proposal.arguments.get(argument.key, "") if operation.proposal else ""
    return list(filter(None, (proposed, f"From {source_of(links)}." if links else "")))


def details(operation: Operation, catalog: Catalog, *, with_links: bool = True) -> list[str]:
    """What a caller should know beyond the summary."""
    proposed = operation.proposal.description if operation.proposal else ""
    sentences = [f"{one}." if one[-1].isalnum() else one for one in (operation.description, proposed) if one]
    sentences += [
        f"Get `{plain(argument)}` from {source_of(links)}."
        for (_, argument), links in links_by_argument(operation).items()
        if with_links
    ]
    if operation.controls or operation.pages:
        control = f' by "{operation.controls[0]}"' if operation.controls else ""
        page = f' on the "{operation.pages[0]}" page' if operation.pages else ""
        sentences.append(f"The app sends it{control}{page}.")
    if catalog.sign_in and catalog.sign_in.operation == operation.name:
        sentences.append("This operation signs in.")
        for token in catalog.sign_in.tokens:
            place = (
                f"`{field_path(token.key)}`"
                if token.location == "body"
                else f"the {token.location} `{plain(token.key)}`"
            )
            sentences.append(f"The credential in {place if token.key else 'the body'} then goes in `{token.scheme}`.")
    if operation.effect == "unknown":
        sentences.append("It may change data.")
    if operation.effect != "read" and (hint := protocol_of(operation).write_hint):
        sentences.append(hint)
    if operation.evidence.sources == ["bundled"]:
        sentences.append("It is unobserved: the app's scripts call it, and no request to it was seen.")
    elif operation.evidence.held and not (operation.evidence.observed or operation.evidence.declared):
        sentences.append("It was recorded without being sent, so its reply is unknown.")
    return sentences


def documentation(operation: Operation, catalog: Catalog) -> str:
    return " ".join((f"{operation.summary} ({operation.target}).", *details(operation, catalog)))
