"""The commands that sign in, and that keep the tokens of the response in variables."""

import json
from copy import deepcopy

from msgspec.structs import replace

from har_to_tools.catalog.model import PATH_PARAMETER, Evidence, LoginForm, Operation, SecurityScheme, SignIn, Token
from har_to_tools.catalog.schemas import pointer_keys
from har_to_tools.catalog.security import USUAL_CSRF_HEADERS, insert_login, sign_in_body
from har_to_tools.catalog.signature import Argument
from har_to_tools.export.wiki.commands import BASIC_OPTION, PASSWORD, USER, Commands, jq_path
from har_to_tools.export.wiki.shell import curl, quote, variable
from har_to_tools.export.wiki.values import ExampleCall, Placeholder
from har_to_tools.har.bodies import FORM, JSON
from har_to_tools.har.request import split_url
from har_to_tools.words.sensitive import is_csrf_name

_ANY_TOKEN = "first(.. | objects | .access_token // .accessToken // .token // .jwt // .id_token | strings)"
_FORM_TOKEN = SecurityScheme("csrf", "header", USUAL_CSRF_HEADERS[0])


def html_form(commands: Commands) -> LoginForm | None:
    """Return the login form if it is in a page. It is better than its operation, because it has the hidden fields."""
    form = commands.form
    return form if form and form.page and not form.is_json else None


def sign_in_script(commands: Commands) -> tuple[str, list[Placeholder]]:
    """Return the commands that sign in, and what the reader must supply for them. Raises `InputError`."""
    tokens = commands.sign_in.tokens if commands.sign_in else []
    options = ['-D "$SITE_JAR.headers"'] if any(token.location == "header" for token in tokens) else []
    placeholders: list[Placeholder] = []
    if commands.sign_in and not html_form(commands):
        lines, placeholders = _by_operation(commands, commands.sign_in, options)
    elif commands.form:
        lines = _by_form(commands, commands.form, options)
    assignments = []
    for token in tokens:
        if name := commands.variable_of(commands.catalog.security[token.scheme], commands.origin):
            assignments.append(f"{name}=$({_extraction(token, commands.catalog.security[token.scheme])})")
    if commands.guessed_scheme:
        name = commands.variable_of(commands.guessed_scheme, commands.origin)
        assignments.append(f'{name}=$(jq -r {quote(_ANY_TOKEN)} <<<"$SITE_REPLY")')
    if assignments:
        lines[-1] = f"SITE_REPLY=$({lines[-1].replace('curl -sS', 'curl -sS --fail', 1)})"
    return "\n".join((*lines, *assignments)), placeholders


def _by_operation(commands: Commands, sign_in: SignIn, options: list[str]) -> tuple[list[str], list[Placeholder]]:
    operation = commands.catalog.operation(sign_in.operation)
    call = ExampleCall(operation, commands.catalog)
    bound = [(argument, value) for argument, value in call.bound if argument.location not in ("body", "whole")]
    names = PATH_PARAMETER.findall(operation.path)
    if names and sign_in.password and not sign_in.username:  # the body has no field for the user
        bound = [pair for pair in bound if pair[0].name != names[-1]]
        bound.append((Argument("", names[-1], "path", {}, True), USER))
    bound += sign_in_body(commands.catalog, sign_in, USER, PASSWORD, {})
    schemes = commands.schemes_of(operation)
    page = "/" if names or operation.binding.call else operation.path
    lines = [commands.fetch_csrf_token(operation, scheme, page, "/") for scheme in schemes if scheme.kind == "csrf"]
    options = options if sign_in.password else [*options, BASIC_OPTION]
    request, usual_options = commands.build(replace(operation, constants=call.constants), bound, schemes)
    command = commands.curl(operation, request, [*options, *usual_options])
    return [*filter(None, lines), command], [item for item in call.placeholders if f"{{{item.variable}:" in command]


def _by_form(commands: Commands, form: LoginForm, options: list[str]) -> list[str]:
    origin, path, query = split_url(form.url)
    body = {JSON if form.is_json else FORM: {"type": "object"}}
    operation = Operation("", "POST", origin, f"{path}?{query}".rstrip("?"), "", "", "write", Evidence(1), body=body)
    fields = deepcopy(form.constants)
    insert_login(fields, form, USER, PASSWORD)
    lines, headers = [], {}
    if form.page:
        page_origin, page_path, page_query = split_url(form.page)
        page, page_path = replace(operation, origin=page_origin), f"{page_path}?{page_query}".rstrip("?")
        if form.is_json:
            lines.append(commands.fetch_csrf_token(page, _FORM_TOKEN, page_path))
            token = variable(commands.variable_of(_FORM_TOKEN, page_origin), "secret")
            headers = dict.fromkeys(USUAL_CSRF_HEADERS, token)
            fields |= {name: token for name in form.constants if is_csrf_name(name)}
        else:
            lines.append(f"SITE_PAGE=$({commands.fetch_page(page, page_path)})")
            lines.append('SITE_QUERY=$(login_form query <<<"$SITE_PAGE")')
            options = [*options, '--data-raw "$(login_form fields <<<"$SITE_PAGE")"']
            headers = {"accept": "text/html"}
        headers["referer"] = form.page
    request, more = commands.build(operation, [(Argument("", "body", "whole", {}, True), fields)], [])
    request.headers |= headers
    if form.page and not form.is_json:
        request.url += variable("SITE_QUERY", "optional")
    return [*lines, curl(request, [*more, *options])]


def _extraction(token: Token, scheme: SecurityScheme) -> str:
    """Write the command that prints a token of the response, without the word that its header starts with."""
    unprefixed = f" | ltrimstr({json.dumps(f'{scheme.prefix} ')})" if scheme.prefix else ""
    if token.template:
        pieces = PATH_PARAMETER.split(token.template)
        terms = [
            _template_value(piece) if index % 2 else json.dumps(piece) for index, piece in enumerate(pieces) if piece
        ]
        program = " + ".join(terms) + (" | @base64" if token.is_base64 else "")
        return f'jq -r --arg user "$SITE_USER" {quote(program)} <<<"$SITE_REPLY"'
    if token.location == "header":
        program = 'select(ascii_downcase | startswith($name)) | .[$name | length:] | gsub("^ +|\\r"; "")'
        return f'jq -Rr --arg name {quote(token.key.lower() + ":")} {quote(program + unprefixed)} "$SITE_JAR.headers"'
    if token.location == "cookie":
        program = 'split("\\t") | select(.[5] == $name)[6] | gsub("%3D"; "=")'
        return f'jq -Rr --arg name {quote(token.key)} {quote(program)} "$SITE_JAR"'
    if not token.key:
        return 'tr -d \'"\' <<<"$SITE_REPLY"'
    path = jq_path(pointer_keys(token.key))
    return f'jq -r {quote(f"{path} | tostring{unprefixed}" if unprefixed else path)} <<<"$SITE_REPLY"'


def _template_value(name: str) -> str:
    return "$user" if name == "username" else f"({jq_path(pointer_keys(name))} | tostring)"
