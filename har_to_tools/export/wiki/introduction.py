"""The steps with which the API reference opens: how to sign in, and how to page through lists."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from har_to_tools.catalog.model import Operation, SecurityScheme
from har_to_tools.catalog.security import token_endpoint
from har_to_tools.export.text import dotted_path
from har_to_tools.export.wiki.commands import Commands, code, is_published, shell_function
from har_to_tools.export.wiki.examples import BUILD_ERRORS, Examples, Snippet
from har_to_tools.export.wiki.signing_in import html_form, sign_in_script
from har_to_tools.export.wiki.values import ExampleCall
from har_to_tools.protocols.registry import protocol_of

_PLACES = {"header": "header", "query": "query parameter", "cookie": "cookie", "body": "field"}
_PAGE_SIZE = 20
_MAX_CANDIDATES = 20  # for the example of paging
# For each kind of paging argument: its meaning, and its value in the example.
_PAGING: dict[str, tuple[str, Any]] = {
    "size": ("is the number of records in a page", _PAGE_SIZE),
    "offset": ("is the number of records to skip: add the page's size for each next page", 0),
    "start": ("is the position of the first record: add the page's size for each next page", 0),
    "end": ("is the position at which the page ends", _PAGE_SIZE),
    "page": ("is the number of the page, which may count from 0: add 1 for each next page", 1),
    "cursor": ("takes the cursor from the previous response; leave it out for the first page", None),
    "last_id": ("takes the id of the previous page's last record; leave it out for the first page", None),
}


class _Use(NamedTuple):
    """A credential in the command of an operation."""

    variable: str  # empty if curl supplies it
    scheme: SecurityScheme
    operation: Operation


@dataclass(frozen=True)
class Step:
    """One step of the introduction. Its notes have code in backticks."""

    title: str
    notes: list[str]
    command: Snippet | None = None


def introduction(examples: Examples) -> list[Step]:
    """Return the steps that this site needs, in the order in which to take them."""
    commands = examples.commands
    used = [
        _Use(commands.variable_of(scheme, operation.origin), scheme, operation)
        for operation in examples.catalog.operations
        for scheme in commands.schemes_of(operation)
    ]
    steps: list[Step] = []
    for part in (
        _prepare(commands, used),
        _sign_in(examples),
        _keys(commands, used),
        _csrf(commands, used),
        _paging(examples),
    ):
        with suppress(*BUILD_ERRORS):
            steps += part
    return steps


def _bash(lines: list[str]) -> Snippet | None:
    return Snippet("\n".join(lines), "bash") if lines else None


def _place(scheme: SecurityScheme) -> str:
    return f"the {_PLACES[scheme.location]} {code(scheme.key)}" + (
        f", after {code(scheme.prefix)}" if scheme.prefix else ""
    )


def _prepare(commands: Commands, used: list[_Use]) -> Iterator[Step]:
    catalog = commands.catalog
    notes = [
        "Run the commands in one bash session, with curl and jq. Values are invented, and some fields are left out.",
        "An `ARG_` or `PRIVATE_` variable goes into the request as it is: in a URL, write `/` as `%2F`.",
    ]
    if not all(map(is_published, {item.origin for item in catalog.operations if protocol_of(item).has_origin})):
        notes.append("Set `SITE_URL` to the server's address, such as `https://example.com`.")
    lines = ["SITE_JAR=$(mktemp -d)/cookies"] if commands.has_jar else []
    has_csrf_token = any(scheme.kind == "csrf" for scheme in catalog.security.values())
    if has_csrf_token or (commands.form and commands.form.is_json and commands.form.page):
        notes.append("`find_token` finds a CSRF token in cookies, headers, a page or JSON.")
        lines.append(shell_function("find_token"))
    if html_form(commands):
        notes.append("`login_form` reads the hidden fields of the login page.")
        lines.append(shell_function("login_form"))
    yield Step("Prepare the shell", notes, _bash(lines))

    takes_basic = any(use.scheme.kind == "basic" and not use.variable for use in used)
    if (
        takes_basic
        or commands.can_sign_in
        or any(protocol_of(item).sends_login(item.binding) for item in catalog.operations)
    ):
        notes = ["This asks for `SITE_USER` and `SITE_PASSWORD`. A script can set them instead."]
        if takes_basic:
            notes.append("Calls that have `-u` send them as HTTP Basic.")
        command = "read -rp 'User: ' SITE_USER; IFS= read -rsp 'Password: ' SITE_PASSWORD"
        yield Step("Give your user and password", notes, _bash([command]))


def _sign_in(examples: Examples) -> Iterator[Step]:
    commands = examples.commands
    if not commands.can_sign_in:
        return
    script, placeholders = sign_in_script(commands)
    notes = []
    if commands.sign_in:
        operation = commands.catalog.operation(commands.sign_in.operation)
        notes += [f"This calls {code(operation.name)}.", *examples.placeholder_notes(operation, placeholders)]
    for scheme in commands.issued:
        name = commands.variable_of(scheme, commands.origin)
        notes.append(
            f"Calls then send `{name}` in {_place(scheme)}." if name else f"The cookie jar keeps {_place(scheme)}."
        )
    yield Step("Sign in", notes or ["The cookie jar keeps the session."], _bash([script]))


def _keys(commands: Commands, used: list[_Use]) -> Iterator[Step]:
    schemes = {name: scheme for name, scheme, _ in used if name and scheme.kind != "csrf"}
    schemes = {name: scheme for name, scheme in schemes.items() if scheme not in commands.issued}
    if not schemes:
        return
    notes = [f"Set `{name}` to the value for {_place(scheme)}." for name, scheme in schemes.items()]
    if commands.can_sign_in:
        notes.append("Signing in does not give these. The site may not need them: try without first.")
    elif any(scheme.kind == "session" for scheme in schemes.values()) or commands.catalog.sign_in:
        notes.insert(
            0, "Only a browser can sign in. Do that, and copy the values from a request in its developer tools."
        )
    elif endpoint := token_endpoint(commands.catalog):
        notes.append(f"{code(endpoint.name)} gives out tokens.")
    else:
        notes.append(
            "No way to sign in is known. Ask the site's owner for a key, or copy one from a browser's request."
        )
    yield Step("Set your keys and tokens", notes)


def _csrf(commands: Commands, used: list[_Use]) -> Iterator[Step]:
    notes, lines = [], []
    done = {""}
    for name, scheme, operation in used:
        is_needed = scheme.kind == "csrf" and not scheme.source and scheme not in commands.issued
        if is_needed and name not in done and not commands.catalog.is_sign_in_operation(operation):
            done.add(name)
            notes.append(f"Calls send `{name}` in {_place(scheme)}.")
            lines.append(commands.fetch_csrf_token(operation, scheme, "/"))
    if lines:
        yield Step("Get the CSRF token", [*notes, "Repeat this step if the site refuses the token."], _bash(lines))


def _paging(examples: Examples) -> Iterator[Step]:
    def way(operation: Operation) -> frozenset[str]:
        return examples.paging_names(operation)

    paged = [operation for operation in examples.catalog.operations if way(operation)]
    if not paged:
        return
    counts = Counter(map(way, paged))
    usual = max(counts, key=lambda names: (len(names) > 1, counts[names]))
    calls = [
        (item, ExampleCall(item, examples.catalog))
        for item in [item for item in paged if way(item) == usual][:_MAX_CANDIDATES]
    ]
    operation, call = min(calls, key=lambda pair: (len(pair[1].placeholders), not pair[0].evidence.observed))
    notes = []
    for argument in examples.paging_of(operation):
        meaning, value = _PAGING[argument.kind]
        notes.append(f"{code(dotted_path((*argument.path[:-1], argument.name)))} {meaning}.")
        if value is not None:
            call.give(argument.path, value)
    snippet, more = examples.request_for(operation, call)
    notes.append(
        f"Stop at an empty page. Each list names its own arguments; this is the first page of {code(operation.name)}."
    )
    yield Step("Page through lists", [*notes, *more], snippet)
