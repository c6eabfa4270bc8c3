"""The sentences that describe an operation, for people and for models."""

import re
from collections.abc import Iterable, Iterator

from har_to_tools.catalog.fields import with_full_stop
from har_to_tools.catalog.kin import KIN, is_added, is_guessed_response
from har_to_tools.catalog.memo import once_per_operation
from har_to_tools.catalog.model import Catalog, Link, Operation, Token
from har_to_tools.catalog.schemas import CORRECTED, pointer_keys, source_of
from har_to_tools.catalog.sequences import Sequence, find_sequence
from har_to_tools.catalog.signature import Argument, arguments_of
from har_to_tools.infer.paging.arguments import has_pages
from har_to_tools.protocols.registry import protocol_of

_MAX_NAMED_GUESSES = 8
_MARKUP = re.compile(r"[^\w .,:/@$+\-\[\]]")

# The parts of a sentence. Joined, they are plain text with code in backticks. Their types tell the reference more.
Sentence = tuple[str, ...]


class OperationName(str):
    """A part of a sentence that names an operation."""


class Description(str):
    """A part of a sentence that a spec, a person or a model wrote. It may hold Markdown and HTML."""


def _join(sentences: Iterable[Sentence], separator: str) -> Sentence:
    return tuple(part for sentence in sentences for part in (separator, *sentence))[1:]


def _as_lines(sentences: Iterable[Sentence]) -> list[str]:
    return [" ".join("".join(sentence).split()) for sentence in sentences]


def dotted_path(keys: Iterable[str]) -> str:
    """Write the keys that lead to a field as a path: `dags`, `0` and `dag_id` give `dags[].dag_id`."""
    return "".join("[]" if key == "0" else f".{key}" for key in keys).lstrip(".")


def _field_path(pointer: str) -> str:
    return replace_markup(dotted_path(pointer_keys(pointer)))


def replace_markup(text: str) -> str:
    """Replace the characters in recorded text that have a meaning in Markdown or HTML."""
    return _MARKUP.sub("_", text)


def describe_links(links: list[Link]) -> str:
    """Say which responses supply an argument, such as "list_dags (`dags[].dag_id`)"."""
    return "".join(_link_parts(links))


def _link_parts(links: list[Link]) -> Sentence:
    return _join(((OperationName(link.operation), f" (`{_field_path(link.pointer)}`)") for link in links), " or ")


def links_to(operation: Operation, location: str, name: str) -> list[Link]:
    """Return the links that supply an argument."""
    return [link for link in operation.links if link.argument == name and link.location == location]


def _links_by_argument(operation: Operation) -> dict[tuple[str, str], list[Link]]:
    """Group the operation's links by the location and name of the argument that they supply."""
    grouped: dict[tuple[str, str], list[Link]] = {}
    for link in operation.links:
        grouped.setdefault((link.location, link.argument), []).append(link)
    return grouped


def argument_notes(operation: Operation, argument: Argument) -> list[str]:
    """Return `argument_sentences` as plain text."""
    return _as_lines(argument_sentences(operation, argument))


def argument_sentences(operation: Operation, argument: Argument) -> Iterator[Sentence]:
    """Yield the sentences about an argument: the proposed description, and where its value comes from."""
    is_corrected = "description" in argument.schema.get(CORRECTED, ())
    if operation.proposal and not is_corrected and (proposed := operation.proposal.arguments.get(argument.key)):
        yield (Description(proposed),)
    if links := links_to(operation, argument.location, argument.name):
        yield "From ", *_link_parts(links), "."


@once_per_operation
def detail_sentences(operation: Operation, catalog: Catalog) -> tuple[str, ...]:
    """Return `operation_sentences` as plain text."""
    return tuple(_as_lines(operation_sentences(operation, catalog)))


def operation_sentences(operation: Operation, catalog: Catalog, *, with_links: bool = True) -> Iterator[Sentence]:
    """Yield the sentences that a caller should read after the summary."""
    is_corrected = operation.uncorrected and operation.uncorrected.description != operation.description
    proposed = operation.proposal.description if operation.proposal and not is_corrected else ""
    for text in filter(None, (operation.description, proposed)):
        yield (Description(with_full_stop(text)),)
    if with_links:
        for (_, argument), links in _links_by_argument(operation).items():
            yield f"Get `{replace_markup(argument)}` from ", *_link_parts(links), "."
    if operation.controls or operation.pages:
        control = f' from the "{operation.controls[0]}" control' if operation.controls else ""
        page = f' on the "{operation.pages[0]}" page' if operation.pages else ""
        yield (f"The app calls it{control}{page}.",)
    if sequence := find_sequence(operation, catalog):
        yield _describe_sequence(sequence)
    for fact in _facts(operation, catalog):
        yield (fact,)


@once_per_operation
def _facts(operation: Operation, catalog: Catalog) -> list[str]:
    sentences = []
    if catalog.sign_in and catalog.is_sign_in_operation(operation):
        sentences.append("This operation signs in.")
        for token in catalog.sign_in.tokens:
            if scheme := catalog.security.get(token.scheme):
                place = f"the {scheme.location} `{replace_markup(scheme.key)}`"
                sentences.append(f"Other calls send the credential from {_token_source(token)} in {place}.")
    if has_pages(operation, catalog):
        sentences.append("It returns a list in pages.")
    if hint := protocol_of(operation).hint:
        sentences.append(hint)
    if operation.effect == "unknown":
        sentences.append("It may change data.")
    if operation.effect != "read" and (hint := protocol_of(operation).write_hint):
        sentences.append(hint)
    if operation.evidence.bundled and operation.evidence.sources == ["bundled"]:
        sentences.append("It was found in the app's scripts, and no request to it was recorded.")
    elif operation.evidence.held and not (operation.evidence.observed or operation.evidence.declared):
        is_known = any(response.is_learned or is_guessed_response(response) for response in operation.responses)
        sentences.append(f"It was recorded without being sent{'' if is_known else ', so its response is unknown'}.")
    if operation.roles:
        verb = "that reached" if operation.evidence.observed else "whose pages offer"
        sentences.append(f"Roles {verb} it: {', '.join(operation.roles)}.")
    if operation.shut_out_roles:
        sentences.append(f"Roles that were refused: {', '.join(operation.shut_out_roles)}.")
    if guessed := _guessed_parts(operation, catalog):
        sentences.append(f"Guessed from related operations: {guessed}.")
    return sentences


def _describe_sequence(sequence: Sequence) -> Sentence:
    steps: list[Sentence] = []
    for step in sequence.steps:
        ids = [
            (
                f"`{replace_markup(dotted_path(keys))}` is `{replace_markup(dotted_path(field))}` from ",
                OperationName(source.name),
            )
            for keys, (source, field) in step.ids.items()
        ]
        name = OperationName(step.operation.name)
        steps.append((name, " (", *_join(ids, ", "), ")") if ids else (name,))
    control = f'the "{sequence.control}" control' if sequence.control else "a control"
    return f"For one use of {control}, the app sent ", *_join(steps, ", then "), "."


def _guessed_parts(operation: Operation, catalog: Catalog) -> str:
    """Name what only kin suggest. A few arguments are named, and more are counted."""
    arguments = arguments_of(operation, catalog)
    names = [f"`{argument.key}`" for argument in arguments if is_added(argument.schema)]
    typed = sum(source_of(argument.schema) == KIN for argument in arguments) - len(names)
    parts = names if len(names) <= _MAX_NAMED_GUESSES else [f"{len(names)} of its arguments"]
    if typed > 0:
        parts.append(f"the types or choices of {typed} arguments" if typed > 1 else "an argument's type or choices")
    if any(map(is_guessed_response, operation.responses)):
        parts.append("its response")
    return ", ".join(parts)


def _token_source(token: Token) -> str:
    if not token.key:
        return "the body"
    if token.location == "body":
        return f"`{_field_path(token.key)}`"
    return f"the {token.location} `{replace_markup(token.key)}`"


def documentation(operation: Operation, catalog: Catalog) -> str:
    """Return the full description of an operation, for a tool or a generated method."""
    return " ".join((f"{operation.summary} ({operation.target}).", *detail_sentences(operation, catalog)))
