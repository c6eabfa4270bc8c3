"""The runtime and both generated clients, run against one table of cases.

Each case gives a catalog, a site and some calls, and states the requests that must arrive and each call's outcome.
"""

import asyncio
import base64
import json
import subprocess
from dataclasses import dataclass, field
from email import message_from_bytes
from typing import Any, NamedTuple

import msgspec
import pytest
from aiohttp import web

from har_to_tools import Catalog, Client, InputError, Login, WriteRefusedError
from har_to_tools.catalog.model import (
    Binding,
    Constant,
    Encoding,
    Evidence,
    Link,
    LoginForm,
    Parameter,
    Response,
    SecurityScheme,
    SignIn,
    Token,
)
from har_to_tools.export.sdk.python import to_python
from har_to_tools.export.sdk.typescript import to_typescript
from har_to_tools.har.bodies import FORM, JSON, MULTIPART
from tests.har_to_tools.export.test_sdk import TSC, needs_node
from tests.support.catalogs import NUMBER, TEXT, catalog, operation, record
from tests.support.servers import Api, Turns, serve, status

# Placeholders for the two servers on loopback, whose ports are known only once they run.
MAIN, OTHER = "http://main.shop.invalid", "http://other.shop.invalid"
# A request must have exactly those of these headers that its case lists.
CREDENTIAL_HEADERS = ("authorization", "cookie", "x-api-key", "x-auth", "x-csrf")

OK = {"ok": True}  # what the servers give unless a case says otherwise
FAILED = "failed"  # the site reported an error, or signing in did not work
REFUSED = "refused"  # it would write
INVALID = "invalid"  # it cannot be sent


class Expected(NamedTuple):
    target: str
    body: Any  # text as it is sent; any other value as JSON, or as the parts of a multipart body
    headers: dict[str, str]


def request(target, body="", **headers):
    return Expected(target, body, {name.replace("_", "-"): value for name, value in headers.items()})


@dataclass
class Case:
    catalog: Catalog
    calls: list[tuple[str, dict]]
    requests: list[Expected]
    outcomes: list[Any]
    options: dict[str, Any] = field(default_factory=dict)
    site: dict[str, Any] = field(default_factory=dict)  # the main server's responses, by the last path segment
    other_site: dict[str, Any] = field(default_factory=dict)
    other_requests: list[Expected] = field(default_factory=list)
    runtime: dict[str, Any] = field(default_factory=dict)  # what differs for the runtime, which can do more
    typescript: dict[str, Any] = field(default_factory=dict)  # what differs because of `fetch`


def endpoint(name, target, **fields):
    return operation(name, target, **{"origin": MAIN} | fields)


def with_body(media, endpoint, **properties):
    return msgspec.structs.replace(endpoint, body={media: record(**properties)})


def html(text, code=200, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return lambda seen: web.Response(text=text, content_type="text/html", status=code, headers=headers)


def redirect(location, code=302, **headers):
    return status(code, location=location, **headers)


def basic(credentials):
    return "Basic " + base64.b64encode(credentials.encode()).decode()


def graphql(name, document, effect="read", **fields):
    binding = Binding("graphql", name, {"query": document}, "body", "variables")
    return endpoint(name, "POST /graphql", **{"effect": effect, "binding": binding} | fields)


PASSWORD = "pä ss&1"
USER = {"username": "ann", "password": PASSWORD}
WRITER = {"allow_writes": True}
BEARER = SecurityScheme("bearer", "header", "Authorization", "Bearer")
BASIC = SecurityScheme("basic", "header", "Authorization", "Basic")
SESSION = SecurityScheme("session", "cookie", "sid")
CSRF_HEADER = SecurityScheme("csrf", "header", "X-CSRF")

ORDERS = endpoint("list_orders", "GET /orders", response=record(), security=["auth"])
NOTE = endpoint("create_note", "POST /notes", body=record(text=TEXT), security=["auth"])
LOGIN = endpoint("login", "POST /login", body=record(username=TEXT, password=TEXT))
LIST, CREATE = ("list_orders", {}), ("create_note", {"text": "a"})
SIGNS_IN = request("POST /login", USER)


def signing_in(*tokens, scheme=BEARER, login=LOGIN, pointers=("/username", "/password"), operations=(ORDERS, NOTE)):
    return catalog(*operations, login, security={"auth": scheme}, sign_in=SignIn("login", *pointers, list(tokens)))


def with_form(form, *operations):
    return catalog(*operations or [ORDERS], security={"auth": SESSION}, login_form=form)


def with_scheme(scheme, *operations):
    return catalog(ORDERS, NOTE, *operations, security={"auth": scheme})


def login_page(action="/session", **headers):
    return html(
        f"""<!-- <form method=post action=/old><input type=password name=pw></form> -->
        <form method=post action=/register><input name=user><input type=password name=pw autocomplete=new-password></form>
        <FORM action='{action}' method="POST"><input type="hidden" name="state" value="a&amp;b>c"><input name=user>
        <input type=password name=pw><input type=checkbox name=stay value=1 checked><input type=checkbox name=spam value=1>
        <button type=button name=show>Show</button><button name=go value=in>Sign in</button></FORM>""",
        **headers,
    )


def by_token(token):
    return request("GET /orders", authorization=f"Bearer {token}")


IN_BODY = Token("body", "/token", "auth")
BY_TOKEN = signing_in(IN_BODY)
TOKENS = {"login": Turns([{"token": "t1"}, {"token": "t2"}])}
HTML_FORM = LoginForm(f"{MAIN}/session", "user", "pw", page=f"{MAIN}/login")
FORM_FIELDS = "state=a%26b%3Ec&stay=1&go=in&user=ann&pw=p%C3%A4+ss%261"
SUBMITS_FORM = [request("GET /login"), request("POST /session", FORM_FIELDS)]
SETS_SESSION = redirect("/home", set_cookie="sid=s1; Path=/orders")
JSON_FORM = LoginForm(f"{MAIN}/login", "username", "password", is_json=True)
MUTATION = "mutation ($username: String!, $password: String!) { login(username: $username, password: $password) { token } }"  # fmt: skip
GRAPHQL_FORM = LoginForm(f"{MAIN}/graphql", "variables.username", "variables.password", True, {"query": MUTATION, "variables": {"stay": False}})  # fmt: skip
SUBMITS_MUTATION = request("POST /graphql", {"query": MUTATION, "variables": {"stay": False} | USER})
TENANT = [Parameter("tenant", "path", TEXT, True)]
BY_TENANT = signing_in(
    IN_BODY,
    login=endpoint("login", "POST /{tenant}/login", body=record(username=TEXT, password=TEXT), parameters=TENANT),
    operations=[endpoint("list_orders", "GET /{tenant}/orders", parameters=TENANT), endpoint("get_status", "GET /status")],
)  # fmt: skip
TWO_KEYS = catalog(
    endpoint("list_orders", "GET /orders", security=["id", "key"], evidence=Evidence(declared=True)),
    security={"id": SecurityScheme("api_key", "header", "X-API-Key"), "key": SecurityScheme("api_key", "header", "X-Auth")},
)  # fmt: skip
ME = graphql("me", "{ me }")
ASKS_ME = {"query": "{ me }", "variables": {}}

# fmt: off
SIGNING_IN = {
    "token in the body": Case(
        signing_in(Token("body", "/data/0/key", "auth")), [LIST, LIST], [SIGNS_IN, by_token("t1"), by_token("t1")], [OK, OK],
        USER, {"login": {"data": [{"key": "t1"}]}},
    ),
    "token in a header": Case(
        signing_in(Token("header", "X-Issued", "auth"), scheme=SecurityScheme("api_key", "header", "X-Auth")),
        [LIST], [SIGNS_IN, request("GET /orders", x_auth="t1")], [OK], USER, {"login": status(200, x_issued="t1")},
    ),
    "session cookie": Case(
        signing_in(Token("cookie", "sid", "auth"), scheme=SESSION),
        [LIST], [SIGNS_IN, request("GET /orders", cookie="sid=s1")], [OK], USER, {"login": status(200, set_cookie="sid=s1; Path=/")},
    ),
    "token from a cookie goes in a header": Case(
        signing_in(Token("cookie", "jwt_*", "auth")), [LIST], [SIGNS_IN, request("GET /orders", authorization="Bearer t1", cookie="jwt_7=t1")],
        [OK], USER, {"login": status(200, set_cookie="jwt_7=t1; Path=/")},
    ),
    "token from the body goes in a cookie": Case(
        signing_in(IN_BODY, scheme=SESSION), [LIST], [SIGNS_IN, request("GET /orders", cookie="sid=t1")], [OK], USER, TOKENS,
    ),
    "token from the body goes in the query": Case(
        signing_in(IN_BODY, scheme=SecurityScheme("api_key", "query", "key")), [LIST], [SIGNS_IN, request("GET /orders?key=t1")], [OK], USER, TOKENS,
    ),
    "token is the whole body": Case(signing_in(Token("body", "", "auth")), [LIST], [SIGNS_IN, by_token("t1")], [OK], USER, {"login": "t1"}),
    "token that the recording lacked": Case(
        signing_in(), [LIST], [SIGNS_IN, by_token("t1")], [OK], USER, {"login": {"token": "other", "accessToken": "t1"}},
    ),
    "password grant": Case(
        signing_in(IN_BODY, login=with_body(FORM, LOGIN, grant_type=TEXT, username=TEXT, password=TEXT)), [LIST],
        [request("POST /login", "grant_type=password&username=ann&password=p%C3%A4%20ss%261"), by_token("t1")], [OK], USER, TOKENS,
    ),
    "sign-in operation that takes Basic": Case(
        signing_in(IN_BODY, login=endpoint("login", "POST /login"), pointers=("", "")), [LIST],
        [request("POST /login", authorization=basic(f"ann:{PASSWORD}")), by_token("t1")], [OK], USER, TOKENS,
    ),
    "HTML form with hidden fields": Case(
        with_form(HTML_FORM), [LIST],
        [request("GET /login"), request("POST /session;v=1?step=2", FORM_FIELDS, cookie="sid=s0"), request("GET /orders", cookie="sid=s1")], [OK], USER,
        {"login": login_page("/session;v=1?step=2", set_cookie="sid=s0"), "session;v=1": redirect("/home", set_cookie="sid=s1")},
    ),
    "JSON form": Case(with_form(JSON_FORM), [LIST], [SIGNS_IN, by_token("t1")], [OK], USER, TOKENS),
    "JSON form with a CSRF token on its page": Case(
        with_form(msgspec.structs.replace(JSON_FORM, page=f"{MAIN}/start")), [LIST],
        [request("GET /start"), request("POST /login", USER, x_csrf_token="c1"), by_token("t1")], [OK], USER,
        TOKENS | {"start": html('<meta name="csrf-param" content="x"><meta name="csrf-token" content="c1">')},
    ),
    "GraphQL form": Case(with_form(GRAPHQL_FORM), [LIST], [SUBMITS_MUTATION, by_token("t1")], [OK], USER, {"graphql": {"data": {"login": {"token": "t1"}}}}),
    "Basic": Case(with_scheme(BASIC), [LIST], [request("GET /orders", authorization=basic(f"ann:{PASSWORD}"))], [OK], USER),
    "Basic after a challenge": Case(
        with_scheme(SESSION), [LIST], [request("GET /orders"), request("GET /orders", authorization=basic(f"ann:{PASSWORD}"))], [OK], USER,
        {"orders": Turns([status(401, **{"WWW-Authenticate": 'Basic realm="shop"'}), OK])},
    ),
    "no password without a way to sign in": Case(with_scheme(SESSION), [CREATE], [request("GET /orders"), request("GET /")], [FAILED], USER | WRITER),
    "Basic with both in the password": Case(with_scheme(BASIC), [LIST], [request("GET /orders", authorization=basic("bob:x"))], [OK], {"password": "bob:x"}),
    "token": Case(
        with_scheme(SecurityScheme("api_key", "header", "Authorization", "Token")), [LIST], [request("GET /orders", authorization="Token t1")], [OK], {"token": "Token t1"},
    ),
    "token where the app has only an API key": Case(
        with_scheme(SecurityScheme("api_key", "header", "X-Auth")), [LIST], [request("GET /orders", x_auth="t1")], [OK], {"token": "t1"},
    ),
    "API key in the query": Case(with_scheme(SecurityScheme("api_key", "query", "key")), [LIST], [request("GET /orders?key=k%261")], [OK], {"api_key": "k&1"}),
    "API key by default": Case(with_scheme(BEARER), [LIST], [request("GET /orders", x_api_key="k1")], [OK], {"api_key": "k1"}),
    "two API keys": Case(TWO_KEYS, [LIST], [request("GET /orders", x_api_key="k1", x_auth="k2")], [OK], {"api_key": "k2", "headers": {"X-API-Key": "k1"}}),
    "one of two API keys": Case(TWO_KEYS, [LIST], [], [INVALID], {"api_key": "k1"}),
    "HTML form, where there is a sign-in operation too": Case(
        msgspec.structs.replace(signing_in(Token("cookie", "sid", "auth"), scheme=SESSION), login_form=HTML_FORM), [LIST],
        [*SUBMITS_FORM, request("GET /orders", cookie="sid=s1")], [OK], USER, {"login": login_page(), "session": SETS_SESSION},
    ),
    "headers": Case(with_scheme(BEARER), [LIST], [request("GET /orders", x_auth="h1")], [OK], {"headers": {"X-Auth": "h1"}}),
    "tenant in the path, kept for a renewal": Case(
        BY_TENANT, [("get_status", {}), ("list_orders", {"tenant": "elm"}), ("list_orders", {"tenant": "oak"})],
        [
            request("POST /elm/login", USER), request("GET /elm/orders", authorization="Bearer t1"), request("GET /oak/orders", authorization="Bearer t1"),
            request("POST /elm/login", USER), request("GET /oak/orders", authorization="Bearer t2"),
        ],
        [INVALID, OK, OK], USER, TOKENS | {"orders": Turns([OK, status(401), OK])},
    ),
}

WRONG_PASSWORDS = {
    "by status": Case(BY_TOKEN, [LIST, LIST], [SIGNS_IN], [FAILED, FAILED], USER, {"login": status(401)}),
    "by success: false": Case(BY_TOKEN, [LIST, LIST], [SIGNS_IN], [FAILED, FAILED], USER, {"login": {"success": False}}),
    "by the form shown again": Case(with_form(HTML_FORM), [LIST, LIST], SUBMITS_FORM, [FAILED, FAILED], USER, {"login": login_page(), "session": html("<form><input type=password name=pw></form>")}),
    "by a redirect with an error": Case(
        with_form(HTML_FORM), [LIST, LIST], SUBMITS_FORM, [FAILED, FAILED], USER, {"login": login_page(), "session": redirect("/login?error=1")},
    ),
    "by a GraphQL error": Case(with_form(GRAPHQL_FORM), [LIST, LIST], [SUBMITS_MUTATION], [FAILED, FAILED], USER, {"graphql": {"errors": [{"message": "No"}]}}),
    "Basic stops after three refusals": Case(
        with_scheme(BASIC), [LIST] * 4, [request("GET /orders", authorization=basic(f"ann:{PASSWORD}"))] * 3, [FAILED] * 4, USER, {"orders": status(401)},
    ),
    "an outage is no refusal": Case(BY_TOKEN, [LIST, LIST], [SIGNS_IN, SIGNS_IN, by_token("t1")], [FAILED, OK], USER, {"login": Turns([status(503), {"token": "t1"}])}),
    "no password follows a login page that is down": Case(with_form(HTML_FORM), [LIST], [request("GET /login")], [FAILED], USER, {"login": status(502)}),
    "an unclear failure": Case(
        BY_TOKEN, [LIST, LIST], [SIGNS_IN], [FAILED, FAILED], USER, {"login": {"code": 500, "msg": "No"}}, runtime={"requests": [SIGNS_IN, SIGNS_IN]},
    ),
}

RENEWS = [SIGNS_IN, by_token("t1"), SIGNS_IN, by_token("t2")]
RENEWAL = {
    "after a 401": Case(BY_TOKEN, [LIST], RENEWS, [OK], USER, TOKENS | {"orders": Turns([status(401), OK])}),
    "after a redirect to the login page": Case(BY_TOKEN, [LIST], RENEWS, [OK], USER, TOKENS | {"orders": Turns([redirect("/sign-in"), OK])}),
    "after a page in place of data": Case(BY_TOKEN, [LIST], RENEWS, [OK], USER, TOKENS | {"orders": Turns([login_page(), OK])}),
    "only once for a call": Case(BY_TOKEN, [LIST], RENEWS, [FAILED], USER, TOKENS | {"orders": status(401)}),
    "after a GraphQL error code": Case(
        signing_in(IN_BODY, operations=[ME]), [("me", {})],
        [SIGNS_IN, request("POST /graphql", ASKS_ME, authorization="Bearer t1"), SIGNS_IN, request("POST /graphql", ASKS_ME, authorization="Bearer t2")],
        [OK], USER, TOKENS | {"graphql": Turns([{"errors": [{"extensions": {"code": "UNAUTHENTICATED"}}]}, OK])},
    ),
    "not without a password": Case(BY_TOKEN, [LIST], [by_token("t0")], [FAILED], {"token": "t0"}, {"orders": login_page()}),
    "after a write, which is not repeated": Case(
        BY_TOKEN, [CREATE, LIST], [SIGNS_IN, request("POST /notes", {"text": "a"}, authorization="Bearer t1"), SIGNS_IN, by_token("t2")],
        [FAILED, OK], USER | WRITER, TOKENS | {"notes": status(401)},
    ),
}


def rpc(name, effect):
    binding = Binding("dispatch", name, {"method": name}, "body", "arguments")
    return endpoint(name, "POST /rpc", effect=effect, binding=binding, security=["auth"])


def writes_note(**headers):
    return request("POST /notes", {"text": "a"}, **headers)


HANDSHAKE = catalog(rpc("get_jobs", "read"), rpc("stop_jobs", "write"), security={"auth": CSRF_HEADER})
CSRF = {
    "from a cookie": Case(
        with_scheme(CSRF_HEADER), [CREATE], [request("GET /"), writes_note(cookie="XSRF-TOKEN=c%3D1", x_csrf="c=1")], [OK], WRITER,
        {"": html("", set_cookie="XSRF-TOKEN=c%3D1")},
    ),
    "not from a cookie that holds the secret": Case(
        with_scheme(CSRF_HEADER), [CREATE], [request("GET /"), writes_note(cookie="_csrf=secret", x_csrf="c1")], [OK], WRITER,
        {"": html("<meta name=csrf-token content=c1>", set_cookie="_csrf=secret")},
    ),
    "by a handshake on a read": Case(
        HANDSHAKE, [("get_jobs", {})], [request("POST /rpc", {"method": "get_jobs"}), request("POST /rpc", {"method": "get_jobs"}, x_csrf="c1")],
        [OK], site={"rpc": Turns([status(409, x_csrf="c1"), OK])},
    ),
    "by a handshake before a write": Case(
        HANDSHAKE, [("stop_jobs", {})], [request("POST /rpc", {"method": "get_jobs"}), request("POST /rpc", {"method": "stop_jobs"}, x_csrf="c1")],
        [OK], WRITER, {"rpc": Turns([status(409, x_csrf="c1"), OK])},
    ),
    "from its own endpoint": Case(
        with_scheme(CSRF_HEADER, endpoint("get_csrf", "GET /csrf")), [CREATE], [request("GET /csrf"), writes_note(x_csrf="c1")], [OK], WRITER, {"csrf": {"token": "c1"}},
    ),
    "from a page's script": Case(
        with_scheme(CSRF_HEADER), [CREATE], [request("GET /"), request("GET /home"), writes_note(x_csrf="c1234567")], [OK], WRITER,
        {"": redirect("/home"), "home": html("<script>app = {csrfToken: 'c1234567'}</script>")},
    ),
    "from a page into a form": Case(
        catalog(with_body(FORM, NOTE, text=TEXT), security={"auth": SecurityScheme("csrf", "body", "_token")}), [CREATE],
        [request("GET /"), request("POST /notes", "text=a&_token=c1")], [OK], WRITER, {"": html("<input name=nonce value=n><input name=_token value=c1>")},
    ),
    "a stale one fails the write, and is fetched anew for the next": Case(
        with_scheme(CSRF_HEADER), [CREATE, CREATE], [request("GET /"), writes_note(x_csrf="c1"), request("GET /"), writes_note(x_csrf="c2")], [FAILED, OK], WRITER,
        {"": Turns([html("<meta name=csrf content=c1>"), html("<meta name=csrf content=c2>")]), "notes": Turns([status(419), OK])},
    ),
}

RATES = endpoint("list_rates", "GET /rates", origin=OTHER)
SIGNED_RATES = msgspec.structs.replace(RATES, security=["auth"])
ORIGINS = {
    "another origin gets no credentials": Case(
        with_scheme(SecurityScheme("api_key", "query", "key"), RATES), [LIST, ("list_rates", {})],
        [request("GET /orders?key=k1", x_auth="h1")], [OK, OK], {"api_key": "k1", "headers": {"X-Auth": "h1"}},
        {"orders": status(200, OK, set_cookie="sid=s1")}, other_requests=[request("GET /rates")],
    ),
    "another origin sets no cookie": Case(
        with_scheme(BEARER, RATES), [("list_rates", {}), LIST], [request("GET /orders")], [OK, OK],
        other_site={"rates": status(200, OK, set_cookie="sid=s1")}, other_requests=[request("GET /rates")],
    ),
    "an origin of the site that the app signs its calls to": Case(
        with_scheme(BEARER, SIGNED_RATES), [("list_rates", {})], [], [OK], {"token": "t1"}, other_requests=[request("GET /rates", authorization="Bearer t1")],
    ),
    "a base URL stands only for the main origin": Case(
        with_scheme(BEARER, SIGNED_RATES), [("list_rates", {}), LIST], [], [INVALID, OK], {"token": "t1", "base_url": f"{OTHER}/app/"},
        other_requests=[request("GET /app/orders", authorization="Bearer t1")],
    ),
    "a base URL moves the login form": Case(
        with_form(JSON_FORM), [LIST], [], [OK], USER | {"base_url": OTHER}, other_site=TOKENS, other_requests=[SIGNS_IN, by_token("t1")],
    ),
    "a login form that posts to another origin": Case(with_form(HTML_FORM), [LIST], [request("GET /login")], [FAILED], USER, {"login": login_page(f"{OTHER}/session")}),
    "a redirect to another origin": Case(BY_TOKEN, [LIST], [by_token("t1")], [FAILED], {"token": "t1"}, {"orders": redirect(f"{OTHER}/orders")}),
    "a redirect of the sign-in": Case(with_form(JSON_FORM), [LIST], [SIGNS_IN, request("GET /orders")], [OK], USER, {"login": redirect(f"{OTHER}/in", 307)}),
    "a redirect to a write": Case(BY_TOKEN, [LIST], [by_token("t1")], [FAILED], {"token": "t1"}, {"orders": redirect("/logout")}),
    "a redirect that adds a slash": Case(BY_TOKEN, [LIST], [request("GET /orders"), request("GET /orders/")], [OK], site={"orders": Turns([redirect("/orders/", 301), OK])}),
    "a redirect to a path that the catalog lacks": Case(
        BY_TOKEN, [LIST], [request("GET /orders")], [FAILED], site={"orders": redirect("/invoices")},
        runtime={"requests": [request("GET /orders"), request("GET /invoices")], "outcomes": [OK]},
    ),
}

JSON_RPC = endpoint("get_user", "POST /rpc", effect="read", binding=Binding("jsonrpc", "user.get", {"jsonrpc": "2.0", "method": "user.get"}, "body", "params"))
EXT_CALL = {"action": "User", "method": "list", "type": "rpc"}
READS = {
    "rest": (endpoint("list_orders", "GET /orders"), request("GET /orders")),
    "graphql": (ME, request("POST /graphql", ASKS_ME)),
    "jsonrpc": (JSON_RPC, request("POST /rpc", {"jsonrpc": "2.0", "method": "user.get", "id": 1})),
    "ext": (
        endpoint("list_users", "POST /router", effect="read", binding=Binding("ext-direct", "User.list", EXT_CALL, "body", "data")),
        request("POST /router", EXT_CALL | {"tid": 1, "data": None}),
    ),
    "dispatch": (msgspec.structs.replace(rpc("get_jobs", "read"), security=[]), request("POST /rpc", {"method": "get_jobs"})),
}


def under_200(protocol, body, outcome=None):
    read, expected = READS[protocol]
    return Case(catalog(read), [(read.name, {})], [expected], [outcome or body], site={read.path[1:]: body})


STATUS_200 = {
    "success: false": under_200("rest", {"success": False}, FAILED),
    "ok: false": under_200("rest", {"ok": False, "error": "No"}, FAILED),
    "a negative ErrorCode": under_200("rest", {"ErrorCode": -1}, FAILED),
    "JSON that is labelled as a page": under_200("rest", html('{"success": false}'), FAILED),
    "a record of something that failed": under_200("rest", {"id": 4, "success": False}),
    "a record with errors": under_200("rest", {"errors": ["late"], "error": "late", "success": 0}),
    "GraphQL errors": under_200("graphql", {"errors": [{"message": "No"}], "data": None}, FAILED),
    "a GraphQL error in a union": under_200("graphql", {"data": {"me": {"__typename": "StockError"}}}, FAILED),
    "a GraphQL error code": under_200("graphql", {"data": {"me": {"errorCode": "LATE"}}}, FAILED),
    "a GraphQL record of an error": under_200("graphql", {"data": {"me": {"id": 1, "__typename": "ImportError"}}, "errors": []}),
    "a JSON-RPC error": under_200("jsonrpc", {"id": 1, "error": {}}, FAILED),
    "a JSON-RPC result": under_200("jsonrpc", {"id": 1, "error": None, "result": {"success": False}}),
    "a result beside arguments": under_200("dispatch", {"result": "no such method", "arguments": {}}, FAILED),
    "a result beside data": under_200("dispatch", {"result": "E42", "data": []}, FAILED),
    "a result that says OK": under_200("dispatch", {"result": "OK", "arguments": {}}),
    "a result that is the data": under_200("dispatch", {"result": "Seoul"}),
    "a failure inside the result": under_200("ext", {"result": {"success": False}}, FAILED),
    "a dispatcher's success: false": under_200("dispatch", {"success": False}, FAILED),
}

TEXTS = {"type": "array", "items": TEXT}
FILE = {"type": "string", "format": "binary"}


def sends(endpoint, arguments, expected, options=WRITER):
    return Case(catalog(endpoint), [(endpoint.name, arguments)], [expected], [OK], options)


def rejects(endpoint, arguments, outcome):
    return Case(catalog(endpoint), [(endpoint.name, arguments)], [], [outcome])


def in_path(template, schema=TEXT, **fields):
    return endpoint("get_item", f"GET {template}", parameters=[Parameter("id", "path", schema, True)], **fields)


def in_query(**schemas):
    return endpoint("list_items", "GET /items", parameters=[Parameter(name, "query", schema) for name, schema in schemas.items()])


WITH_HEADERS = endpoint(
    "list_items", "GET /items", responses=[Response(200, 1, {"text/csv": TEXT})],
    parameters=[Parameter("X-Shop", "header", TEXT), Parameter("X-Version", "header", {"type": "string", "enum": ["2"]})],
)
ENCODING = {
    "path": sends(in_path("/items/{id}"), {"id": "a/b ?#%é(1)!*"}, request("GET /items/a%2Fb%20%3F%23%25%C3%A9%281%29%21%2A")),
    "list in a path": sends(in_path("/items/{id}", TEXTS), {"id": ["a", "b"]}, request("GET /items/a,b")),
    "quote in an OData key": sends(in_path("/Items('{id}')"), {"id": "o'k"}, request("GET /Items('o%27%27k')")),
    "dots in a path": rejects(in_path("/items/{id}"), {"id": "../users"}, INVALID),
    "empty path parameter": rejects(in_path("/items/{id}"), {"id": ""}, INVALID),
    "query": sends(
        in_query(q=TEXT, tag=TEXTS, paid={"type": "boolean"}, where=record(a=NUMBER)), {"q": "a b&é,$'", "tag": ["x", "y"], "paid": False, "where": {"a": 1}},
        request("GET /items?q=a%20b%26%C3%A9,$%27&tag=x&tag=y&paid=false&where=%7B%22a%22%3A1%7D"),
    ),
    "comma-separated list": sends(
        endpoint("list_items", "GET /items", parameters=[Parameter("tag", "query", TEXTS, comma_separated=True)]), {"tag": ["x", "y"]}, request("GET /items?tag=x,y"),
    ),
    "headers": sends(WITH_HEADERS, {"X_Shop": "7"}, request("GET /items", x_shop="7", x_version="2", accept="text/csv")),
    "line break in a header": rejects(WITH_HEADERS, {"X_Shop": "7\r\nX-Auth: a"}, INVALID),
    "JSON": sends(
        endpoint("create_note", "POST /notes", body=record(text=TEXT, due={"type": ["string", "null"]})), {"text": "é", "due": None},
        request("POST /notes", '{"text":"é","due":null}', content_type=JSON, origin=MAIN, referer=f"{MAIN}/"),
    ),
    "a body that is a list": sends(endpoint("set_tags", "PUT /tags", body=TEXTS), {"body": ["a"]}, request("PUT /tags", ["a"])),
    "form": sends(
        with_body(FORM, endpoint("create_note", "POST /notes"), text=TEXT, tag=TEXTS), {"text": "a b+é", "tag": ["x", "y"]},
        request("POST /notes", "text=a%20b%2B%C3%A9&tag=x&tag=y", content_type=FORM),
    ),
    "multipart": sends(
        with_body(MULTIPART, endpoint("create_note", "POST /notes"), text=TEXT, file=FILE, logo=FILE),
        {"text": "é\n", "file": "hello", "logo": "data:image/png;name=a.png;base64,UE5H"},
        request("POST /notes", [("text", None, "text/plain", "é\n"), ("file", "file.txt", "text/plain", "hello"), ("logo", "a.png", "image/png", "PNG")]),
    ),
    "JSON-RPC 1": sends(
        msgspec.structs.replace(JSON_RPC, binding=Binding("jsonrpc", "user.get", {"method": "user.get"}, "body", "params")), {},
        request("POST /rpc", {"method": "user.get", "params": [], "id": 1}),
    ),
    "GraphQL by GET": sends(
        endpoint("me", "GET /graphql", binding=Binding("graphql", "me", {"query": "{me}"}, "query", "variables"), body=record(a=NUMBER)), {"a": 1},
        request("GET /graphql?query=%7Bme%7D&variables=%7B%22a%22%3A1%7D"),
    ),
    "arguments in a wrapper": sends(
        endpoint("get_order", "GET /trpc/order.byId", binding=Binding("trpc", "order.byId", {}, "query", "input", wire={"superjson": True}), body=record(a=NUMBER)), {"a": 1},
        request("GET /trpc/order.byId?input=%7B%22json%22%3A%7B%22a%22%3A1%7D%7D"),
    ),
    "arguments that the protocol fixes or fills in": sends(
        endpoint("unlink", "POST /call_kw", binding=Binding("call-kw", "res.partner/unlink", {"jsonrpc": "2.0", "method": "call"}, "body", "params"), body=record(args=TEXTS, kwargs=record())),
        {"args": ["a"]},
        request("POST /call_kw", {"jsonrpc": "2.0", "method": "call", "id": 1, "params": {"args": ["a"], "kwargs": {}, "model": "res.partner", "method": "unlink"}}),
    ),
    "selector in a header": sends(
        endpoint("delete_note", "POST /notes", binding=Binding("method-override", "DELETE", wire={"header": "x-http-method-override"})), {},
        request("POST /notes", x_http_method_override="DELETE"),
    ),
    "selector in the query": sends(
        endpoint("save", "POST /api.php", binding=Binding("dispatch", "save", {"cmd": "save"}, "query"), body=record(a=NUMBER)), {"a": 1},
        request("POST /api.php?cmd=save", {"a": 1}),
    ),
}

COLORS, RGB = ["blue", "a,b"], {"R": 1, "G": 2}
AS_JSON, DEEP, RESERVED = Encoding(media=JSON), Encoding("deepObject"), Encoding(allow_reserved=True)


def encoded(target, location, **encodings):
    parameters = [Parameter(name, location, {}, location == "path", encoding=encoding) for name, encoding in encodings.items()]
    return endpoint("list_items", target, parameters=parameters)


def in_style(location, style, explode, *targets):
    """One call each with a string, a list and an object, as in the table of the OpenAPI specification."""
    read = encoded("GET /x/{c}" if location == "path" else "GET /x", location, c=Encoding(style, explode))
    calls = [(read.name, {"c": value}) for value in ("blue", COLORS, RGB)]
    return Case(catalog(read), calls, [request(f"GET /x{target}") for target in targets], [OK] * 3)


def with_fields(media, **encodings):
    write = endpoint("create_note", "POST /notes", field_encodings={name: encoding for name, encoding in encodings.items() if encoding})
    return with_body(media, write, **{name: FILE if name == "logo" else {} for name in encodings})


FILES = encoded("GET /files/{path}", "path", path=RESERVED)
WITH_CONSTANTS = endpoint(
    "create_note", "POST /{shop}/notes", body=record(text=TEXT, mode=TEXT, context=record(lang=TEXT)), parameters=[Parameter("v", "query", TEXT)],
    constants=[
        Constant("path", "shop", "main"), Constant("query", "v", "2"), Constant("header", "accept", f"{JSON}; version=9"),
        Constant("header", "content-type", f"{JSON};odata=verbose"), Constant("body", "mode", "draft"), Constant("body", "context", {"tz": "UTC", "lang": "en"}),
    ],
)
CONSTANT_HEADERS = {"accept": f"{JSON}; version=9", "content_type": f"{JSON};odata=verbose"}
STYLES = {
    "simple": in_style("path", "simple", None, "/blue", "/blue,a%2Cb", "/R,1,G,2"),
    "simple, exploded": in_style("path", "", True, "/blue", "/blue,a%2Cb", "/R=1,G=2"),
    "label": in_style("path", "label", None, "/.blue", "/.blue,a%2Cb", "/.R,1,G,2"),
    "label, exploded": in_style("path", "label", True, "/.blue", "/.blue.a%2Cb", "/.R=1.G=2"),
    "matrix": in_style("path", "matrix", None, "/;c=blue", "/;c=blue,a%2Cb", "/;c=R,1,G,2"),
    "matrix, exploded": in_style("path", "matrix", True, "/;c=blue", "/;c=blue;c=a%2Cb", "/;R=1;G=2"),
    "form": in_style("query", "", False, "?c=blue", "?c=blue,a%2Cb", "?c=R,1,G,2"),
    "form, exploded": in_style("query", "form", None, "?c=blue", "?c=blue&c=a,b", "?R=1&G=2"),
    "spaceDelimited": in_style("query", "spaceDelimited", None, "?c=blue", "?c=blue%20a%2Cb", "?c=R%201%20G%202"),
    "pipeDelimited": in_style("query", "pipeDelimited", None, "?c=blue", "?c=blue%7Ca%2Cb", "?c=R%7C1%7CG%7C2"),
    "deepObject": in_style("query", "deepObject", None, "?c=blue", "?c%5B0%5D=blue&c%5B1%5D=a,b", "?c%5BR%5D=1&c%5BG%5D=2"),
    "reserved characters stay in a path, and cannot lead elsewhere": Case(
        catalog(FILES, endpoint("tidy", "GET /files/tidy-up", effect="write")),
        [("list_items", {"path": path}) for path in ("a/b:c?#;%2e", "a/../b", "/tidy-up")], [request("GET /files/a/b:c%3F%23%3B%252e")], [OK, INVALID, REFUSED],
    ),
    "a label cannot make two dots": rejects(encoded("GET /x/{c}", "path", c=Encoding("label")), {"c": "."}, INVALID),
    "JSON and reserved characters in a query": sends(
        encoded("GET /x", "query", a=AS_JSON, b=AS_JSON, c=RESERVED), {"a": [1, None], "b": '{"n":1}', "c": "http://a/?b&c+#"},
        request("GET /x?a=%5B1,null%5D&b=%7B%22n%22%3A1%7D&c=http://a/?b%26c%2B%23"),
    ),
    "headers": sends(
        encoded("GET /x", "header", a=None, b=Encoding(explode=True), c=AS_JSON), {"a": ["x y", 2], "b": RGB, "c": {"n": "é😀"}},
        request("GET /x", a="x y,2", b="R=1,G=2", c=r'{"n":"\u00e9\ud83d\ude00"}'),
    ),
    "cookies go with the session's, and cannot replace them": Case(
        catalog(encoded("GET /x", "cookie", sid=None, view=None, ids=Encoding(explode=False))),
        [("list_items", {"view": "a=; b\n"}), ("list_items", {"sid": "mine", "ids": [1, 2]})],
        [request("GET /x", cookie="view=a=%3B%20b%0A"), request("GET /x", cookie="sid=s1; ids=1,2")], [OK, OK], site={"x": status(200, OK, set_cookie="sid=s1")},
    ),
    "form fields": sends(
        with_fields(FORM, items=DEEP, ids=Encoding(explode=False), rule=AS_JSON), {"items": [{"tax": ["a"], "note": None}], "ids": [1, 2], "rule": [1]},
        request("POST /notes", "items%5B0%5D%5Btax%5D%5B0%5D=a&ids=1,2&rule=%5B1%5D"),
    ),
    "multipart fields": sends(
        with_fields(MULTIPART, meta=None, rule=AS_JSON, tags=None, user=DEEP, logo=Encoding(media="image/svg+xml")),
        {"meta": {"n": 1}, "rule": [1, 2], "tags": ["a", "b"], "user": {"name": "é"}, "logo": "<svg/>"},
        request("POST /notes", [
            ("meta", None, JSON, '{"n":1}'), ("rule", None, JSON, "[1,2]"), ("tags", None, "text/plain", "a"), ("tags", None, "text/plain", "b"),
            ("user[name]", None, "text/plain", "é"), ("logo", "file.txt", "image/svg+xml", "<svg/>"),
        ]),
    ),
    "constants, which an argument replaces": Case(
        catalog(WITH_CONSTANTS), [("create_note", {}), ("create_note", {"v": "3", "mode": "final", "context": {"lang": "de"}})],
        [
            request("POST /main/notes?v=2", {"mode": "draft", "context": {"tz": "UTC", "lang": "en"}}, **CONSTANT_HEADERS),
            request("POST /main/notes?v=3", {"mode": "final", "context": {"tz": "UTC", "lang": "de"}}, **CONSTANT_HEADERS),
        ],
        [OK, OK], WRITER,
    ),
    "the default of a required parameter": sends(
        endpoint("list_items", "GET /items", evidence=Evidence(declared=True), parameters=[Parameter("v", "query", TEXT | {"default": "2"}, True)]), {}, request("GET /items?v=2"),
    ),
    "a route in the query, which no argument replaces": sends(
        endpoint("get_post", "GET /index.php?route=/posts/{id}", parameters=[Parameter("id", "path", TEXT, True), *in_query(route=TEXT, page=NUMBER).parameters]),
        {"id": "5&a", "route": "/users", "page": 2}, request("GET /index.php?route=/posts/5%26a&page=2"),
    ),
}


def sent_once(response, outcome=FAILED):
    return Case(with_scheme(BEARER), [CREATE], [writes_note()], [outcome], WRITER, {"notes": response})


WRITES = {
    "refused by default, before signing in": Case(BY_TOKEN, [CREATE], [], [REFUSED], USER),
    "an unknown effect is refused": rejects(endpoint("sync", "GET /sync", effect="unknown"), {}, REFUSED),
    "not repeated after a 429": sent_once(status(429, retry_after="0")),
    "not repeated after a 500": sent_once(status(500)),
    "not repeated after a 307": sent_once(redirect("/orders", 307), {"location": f"{MAIN}/orders"}),
    "a redirect to the login page is a failure": sent_once(redirect("/login")),
    "a read waits out a 429 twice": Case(with_scheme(BEARER), [LIST], [request("GET /orders")] * 3, [FAILED], site={"orders": status(429, retry_after="0")}),
}

SEARCH = endpoint("search_items", "POST /items/search", effect="read", body={"type": "object", "additionalProperties": True})
GRID = endpoint("list_items", "POST /items", effect="read", body=record(page=NUMBER, limit=NUMBER, name=TEXT))
JOB_IDS = [Link("path", "id", "list_jobs", "/0/id")]


def query_writes(**arguments):
    return rejects(in_query(**dict.fromkeys(arguments, TEXT)), arguments, REFUSED)


def query_reads(query, **arguments):
    return sends(in_query(**dict.fromkeys(arguments, TEXT)), arguments, request(f"GET /items?{query}"), {})


def body_writes(**body):
    return rejects(SEARCH, {"body": body}, REFUSED)


def body_reads(**body):
    return sends(SEARCH, {"body": body}, request("POST /items/search", body), {})


HIDDEN_WRITES = {
    "a verb in the path": rejects(in_path("/items/{id}"), {"id": "logout"}, REFUSED),
    "a verb after a slash in the path": rejects(in_path("/items/{id}"), {"id": "5/delete"}, REFUSED),
    "a handler in the path": rejects(in_path("/items/{id}"), {"id": "removeItem.do"}, REFUSED),
    "a Korean verb in the path": rejects(in_path("/items/{id}"), {"id": "삭제"}, REFUSED),
    "an id that has a verb": sends(in_path("/jobs/{id}", links=JOB_IDS), {"id": "delete_old_rows"}, request("GET /jobs/delete_old_rows"), {}),
    "a path that is another operation's": Case(
        catalog(in_path("/items/{id}"), endpoint("tidy", "GET /items/tidy-up", effect="write")), [("get_item", {"id": "Tidy-Up"})], [], [REFUSED],
    ),
    "a path that is another operation's, below a constant": Case(
        catalog(in_path("/{shop}/items/{id}", constants=[Constant("path", "shop", "main")]), endpoint("tidy", "GET /{shop}/items/tidy-up", effect="write")),
        [("get_item", {"id": "Tidy-Up"})], [], [REFUSED],
    ),
    "a word where a number belongs": Case(
        catalog(in_path("/items/{id}", NUMBER)), [("get_item", {"id": "loeschen"})], [], [REFUSED],
    ),
    "a command": query_writes(oper="del"),
    "a command in German": query_writes(action="loeschen"),
    "a mode": query_writes(ackmode="ack_requeue_false", mode="purge"),
    "a flag": query_writes(markAsRead="1"),
    "a route": query_writes(r="user/delete"),
    "an overridden method": body_writes(_method="DELETE"),
    "a statement": body_writes(note="x'; DROP TABLE users"),
    "a statement that is no plain query": body_writes(sql="VACUUM"),
    "a statement in nested JSON text": body_writes(filter='{"sql": "delete from users"}'),
    "a stage that stores": body_writes(pipeline=[{"$out": "users"}]),
    "a changed row": body_writes(rows=[{"_RowType_": "D"}]),
    "the real method among the arguments": rejects(with_body(JSON, JSON_RPC, method=TEXT), {"method": "frobnicate"}, REFUSED),
    "a grid without its paging": rejects(GRID, {"name": "a"}, REFUSED),
    "a grid with its paging": sends(GRID, {"page": 1, "limit": 5}, request("POST /items", {"page": 1, "limit": 5}), {}),
    "a command that reads": query_reads("action=list", action="list"),
    "a search for a verb": query_reads("q=delete&status=cancel", q="delete", status="cancel"),
    "a flag that is off": query_reads("delete=false", delete="false"),
    "a plain query": body_reads(sql="SELECT updated_at FROM users"),
    "with writes allowed it is sent, but only once": Case(
        catalog(in_query(oper=TEXT)), [("list_items", {"oper": "del"})], [request("GET /items?oper=del")], [FAILED], WRITER, {"items": status(429, retry_after="0")},
    ),
}


def hangs_up(seen):
    raise asyncio.CancelledError  # aiohttp then closes the connection without a response


DJANGO_PAGE = html(
    '<form method="post"><input type="hidden" name="csrfmiddlewaretoken" value="m&#x2B;1"><input name="user"><input type="password" name="pw">'
    '<input type="submit" value="Log in"></form>', set_cookie="csrftoken=c1; Path=/",
)
NEW_USER_FORM = '<form method=post action=/users/create><input name=user><input type=password name=pw></form>'
CSRF_LOGIN = catalog(
    ORDERS, msgspec.structs.replace(LOGIN, security=["csrf"]), security={"auth": BEARER, "csrf": CSRF_HEADER}, sign_in=SignIn("login", "/username", "/password", [IN_BODY]),
)
GRAPHQL_LOGIN = graphql("login", MUTATION, "write", body=record(["stay"], input=record(username=TEXT, password=TEXT), stay={"type": "boolean"}))
CONSTANT_KEY = with_body(JSON, endpoint("get_jobs", "POST /rpc", effect="read", binding=Binding("dispatch", "get_jobs", {"type": "get_jobs"})), type=TEXT)
COMBINED = {
    "a Django login": Case(
        with_form(LoginForm(f"{MAIN}/login", "user", "pw", page=f"{MAIN}/login")), [LIST],
        [
            request("GET /login"),
            request("POST /login", "csrfmiddlewaretoken=m%2B1&user=ann&pw=p%C3%A4+ss%261", cookie="csrftoken=c1", x_csrftoken="m+1", referer=f"{MAIN}/login"),
            request("GET /orders", cookie="csrftoken=c2"),
        ],
        [OK], USER, {"login": Turns([DJANGO_PAGE, redirect("/", set_cookie="csrftoken=c2; Path=/")])},
    ),
    "a login page without the form": Case(
        with_form(HTML_FORM), [LIST], [request("GET /login")], [FAILED], USER, {"login": html(NEW_USER_FORM)},
        runtime={"requests": [request("GET /login"), request("POST /session", "user=ann&pw=p%C3%A4+ss%261"), request("GET /orders")], "outcomes": [OK]},
    ),
    "a form that is renewed": Case(
        with_form(HTML_FORM), [LIST], [*SUBMITS_FORM, request("GET /orders", cookie="sid=s1")] * 2, [OK], USER,
        {"login": login_page(), "session": SETS_SESSION, "orders": Turns([redirect("/login?next=/orders"), OK])},
    ),
    "a sign-in that needs a CSRF token": Case(
        CSRF_LOGIN, [LIST], [request("GET /login"), request("POST /login", USER, x_csrf="c1"), by_token("t1")], [OK], USER,
        {"login": Turns([html("<meta name=csrf-token content=c1>"), {"token": "t1"}])},
    ),
    "a GraphQL sign-in operation": Case(
        signing_in(Token("body", "/data/login/token", "auth"), login=GRAPHQL_LOGIN, pointers=("/input/username", "/input/password")), [LIST],
        [request("POST /graphql", {"query": MUTATION, "variables": {"stay": False, "input": USER}}), by_token("t1")], [OK], USER,
        {"graphql": {"data": {"login": {"token": "t1"}}}},
    ),
    "a form's token in a header": Case(with_form(JSON_FORM), [LIST], [SIGNS_IN, by_token("t1")], [OK], USER, {"login": status(200, x_auth_token="t1")}),
    "an old token is not sent with the password": Case(BY_TOKEN, [LIST], [SIGNS_IN, by_token("t1")], [OK], USER | {"token": "t0"}, TOKENS),
    "a password that was changed meanwhile": Case(
        BY_TOKEN, [LIST, LIST, LIST], [SIGNS_IN, by_token("t1"), by_token("t1"), SIGNS_IN], [OK, FAILED, FAILED], USER,
        {"login": Turns([{"token": "t1"}, status(401)]), "orders": Turns([OK, status(401)])},
    ),
    "a cookie for another path": Case(
        with_scheme(BEARER), [LIST, LIST], [request("GET /orders")] * 2, [OK, OK], site={"orders": status(200, OK, set_cookie="sid=s1; Path=/order")},
    ),
    "a cookie that is deleted": Case(
        with_scheme(BEARER), [LIST] * 3, [request("GET /orders"), request("GET /orders", cookie="sid=s1"), request("GET /orders")], [OK] * 3,
        site={"orders": Turns([status(200, OK, set_cookie="sid=s1"), status(200, OK, set_cookie="sid=; Max-Age=0")])},
    ),
    "a write whose connection breaks": sent_once(hangs_up),
    # The Fetch standard repeats any request after a 421, by which a server says that it did not process the request.
    "a write that the server calls misdirected": Case(
        with_scheme(BEARER), [CREATE], [writes_note()], [FAILED], WRITER, {"notes": status(421)}, typescript={"requests": [writes_note()] * 2},
    ),
    "a write that says success: false": sent_once({"success": False}),
    "a redirect that adds a command": Case(with_scheme(BEARER), [LIST], [request("GET /orders")], [FAILED], site={"orders": redirect("/orders?action=delete")}),
    "a base URL whose path the catalog has too": Case(
        catalog(endpoint("list_orders", "GET /app/orders")), [LIST], [request("GET /app/orders")], [OK], {"base_url": f"{MAIN}/app"},
    ),
    "a read that only redirects": Case(
        catalog(endpoint("get_file", "GET /file", responses=[Response(302, 1)])), [("get_file", {})], [request("GET /file")], [{"location": f"{OTHER}/a.pdf"}],
        site={"file": redirect(f"{OTHER}/a.pdf")},
    ),
    "an argument cannot replace the selector": sends(CONSTANT_KEY, {"type": "all"}, request("POST /rpc", {"type": "get_jobs"}), {}),
    "an older catalog's read that signs out": rejects(endpoint("logout", "GET /logout"), {}, REFUSED),
    "a statement split by a comment": body_writes(q="delete/**/from users"),
    "a second statement": body_writes(query="select 1 from a; shutdown"),
    "a Mongo call": body_writes(query="db.users.deleteMany({})"),
    "a statement id": body_writes(sqlId="user.updateName"),
    "a command in a list": body_writes(steps=[{"cmd": ["list", "restart"]}]),
    "a flag in German": query_writes(loeschen="5"),
    "a command whose name is in German": query_writes(aktion="loeschen"),
    "a German verb as a path parameter of text": Case(
        catalog(in_path("/items/{id}")), [("get_item", {"id": "loeschen"})], [request("GET /items/loeschen")], [OK], runtime={"requests": [], "outcomes": [REFUSED]},
    ),
    "a file": rejects(with_body(MULTIPART, SEARCH, file=FILE), {"file": "a"}, REFUSED),
    "a name in the path": sends(in_path("/users/{id}"), {"id": "김철수"}, request("GET /users/%EA%B9%80%EC%B2%A0%EC%88%98"), {}),
    "ordinary filters": query_reads("sort=update_time&type=invoice&since=2030-01-31", sort="update_time", type="invoice", since="2030-01-31"),
    "a filter on a past action": query_reads("kind=created&include_deleted=true", kind="created", include_deleted="true"),
    "a search form's button": query_reads("commit=Search", commit="Search"),
}
# fmt: on

GROUPS = {
    "signing in": SIGNING_IN,
    "wrong password": WRONG_PASSWORDS,
    "renewal": RENEWAL,
    "CSRF token": CSRF,
    "origins": ORIGINS,
    "status 200": STATUS_200,
    "encoding": ENCODING,
    "styles": STYLES,
    "writes": WRITES,
    "hidden writes": HIDDEN_WRITES,
    "combined": COMBINED,
}
CASES = {f"{group}: {name}": case for group, cases in GROUPS.items() for name, case in cases.items()}
RATE = 1000


class Servers:
    """Replaces the placeholders by the origins of the running servers."""

    def __init__(self):
        self.origins = {}

    def fill(self, text):
        for placeholder, origin in self.origins.items():
            text = text.replace(placeholder, origin)
        return text

    def fill_value(self, value):
        return json.loads(self.fill(json.dumps(value)))

    def fill_catalog(self, catalog):
        return msgspec.json.decode(self.fill(msgspec.json.encode(catalog).decode()), type=Catalog)

    def api(self, responses):
        return Api(**{name: self._fill_response(response) for name, response in responses.items()})

    def _fill_response(self, response):
        if isinstance(response, Turns):
            return Turns(map(self._fill_response, response))
        if not callable(response):
            return response

        def respond(seen):
            result = response(seen)
            result.body = self.fill(result.text).encode()
            if "location" in result.headers:
                result.headers["location"] = self.fill(result.headers["location"])
            return result

        return respond


async def call_runtime(case, servers):
    options = servers.fill_value(case.options)
    login = Login(**{key: options.pop(key) for key in ("username", "password", "token", "headers") if key in options})
    outcomes = []
    async with Client(servers.fill_catalog(case.catalog), login=login, rate=RATE, **options) as client:
        for name, arguments in case.calls:
            try:
                result = await client.call(name, arguments)
                outcomes.append(result.data if result.ok else FAILED)
            except WriteRefusedError:
                outcomes.append(REFUSED)
            except InputError:
                outcomes.append(INVALID)
    return outcomes


def call_python(case, servers):
    module = {}
    exec(to_python(servers.fill_catalog(case.catalog)), module)
    client = module["Client"](rate=RATE, **servers.fill_value(case.options))
    outcomes = []
    for name, arguments in case.calls:
        try:
            outcomes.append(getattr(client, name)(**arguments))
        except module["ApiError"]:
            outcomes.append(FAILED)
        except module["WriteRefusedError"]:
            outcomes.append(REFUSED)
        except ValueError:
            outcomes.append(INVALID)
    return outcomes


# Reads a case from each line, and runs it with a client of its own.
NODE_SCRIPT = """
(async () => {
  for await (const line of require("node:readline").createInterface({ input: process.stdin })) {
    const [source, options, calls] = JSON.parse(line), exports = {}, outcomes = [];
    try {
      new Function("exports", source)(exports);
      const client = new exports.Client(options);
      const kinds = [[exports.ApiError, "failed"], [exports.WriteRefusedError, "refused"], [RangeError, "invalid"]];
      const outcomeOf = (error) => kinds.find(([kind]) => error instanceof kind)?.[1] ?? String(error);
      for (const [name, values] of calls) outcomes.push(await client[name](values).catch(outcomeOf));
    } catch (error) {
      outcomes.push(String(error));
    }
    console.log(JSON.stringify(outcomes));
  }
})();
"""
TYPESCRIPT_OPTIONS = {"allow_writes": "allowWrites", "api_key": "apiKey", "base_url": "baseUrl"}


@pytest.fixture(scope="module")
def javascript(tmp_path_factory):
    """Each case's TypeScript client, compiled. One run of the compiler serves them all."""
    folder = tmp_path_factory.mktemp("clients")
    files = {name: folder / f"client{number}.ts" for number, name in enumerate(CASES)}
    for name, file in files.items():
        file.write_text(to_typescript(CASES[name].catalog), encoding="utf-8")
    subprocess.run([TSC, "--noCheck", "--target", "es2022", "--module", "nodenext", *files.values()], cwd=folder, check=True)  # fmt: skip
    return {name: file.with_suffix(".js").read_text(encoding="utf-8") for name, file in files.items()}


@pytest.fixture(scope="module")
def node():
    """One process for all cases, since starting it takes far longer than a case."""
    with subprocess.Popen(["node", "-e", NODE_SCRIPT], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process
        process.kill()


async def call_typescript(case, servers, source, node):
    options = {TYPESCRIPT_OPTIONS.get(key, key): value for key, value in servers.fill_value(case.options).items()}
    node.stdin.write(json.dumps([servers.fill(source), options | {"rate": RATE}, case.calls]).encode() + b"\n")
    node.stdin.flush()
    try:
        return json.loads(await asyncio.wait_for(asyncio.to_thread(node.stdout.readline), 120))
    except TimeoutError:
        node.kill()
        raise


def body_of(seen, expected):
    """The body, in the form in which the case states it."""
    if isinstance(expected.body, str):
        return seen.body.decode()
    content_type = seen.headers.get("content-type", "")
    if not content_type.startswith(MULTIPART):
        return seen.json
    parts = message_from_bytes(f"Content-Type: {content_type}\r\n\r\n".encode() + seen.body).get_payload()
    return [
        (part.get_param("name", header="content-disposition"), part.get_filename(), part.get_content_type(), part.get_payload(decode=True).decode())
        for part in parts
    ]  # fmt: skip


def check_requests(api, requests, servers):
    assert api.targets == [expected.target for expected in requests]
    for seen, expected in zip(api.seen, requests, strict=True):
        names = (*CREDENTIAL_HEADERS, *expected.headers)
        headers = {name: seen.headers[name] for name in names if name in seen.headers}
        assert (headers, body_of(seen, expected)) == (servers.fill_value(expected.headers), expected.body)


async def check(case, call):
    servers = Servers()
    main, other = servers.api(case.site), servers.api(case.other_site)
    async with serve(main.app) as main_url, serve(other.app) as other_url:
        servers.origins = {MAIN: main_url, OTHER: other_url}
        outcomes = await call(case, servers)
    check_requests(main, case.requests, servers)
    check_requests(other, case.other_requests, servers)
    assert outcomes == servers.fill_value(case.outcomes)


@pytest.mark.parametrize("name", CASES)
async def test_the_runtime(name):
    await check(Case(**vars(CASES[name]) | CASES[name].runtime), call_runtime)


@pytest.mark.parametrize("name", CASES)
async def test_the_python_client(name):
    await check(CASES[name], lambda case, servers: asyncio.to_thread(call_python, case, servers))


@needs_node
@pytest.mark.parametrize("name", CASES)
async def test_the_typescript_client(name, javascript, node):
    expected = Case(**vars(CASES[name]) | CASES[name].typescript)
    await check(expected, lambda case, servers: call_typescript(case, servers, javascript[name], node))
