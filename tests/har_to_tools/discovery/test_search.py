"""Searching a site for its specs, also behind a login and on sibling hosts."""

import json
import socket
from contextlib import suppress
from urllib.parse import parse_qsl

import pytest
from aiohttp import web
from aiohttp.abc import AbstractResolver

from har_to_tools import Findings, Login, NothingFoundError, execute_async
from har_to_tools.discovery.probe import sibling_origins
from har_to_tools.errors import CredentialsRejectedError, SignInError
from har_to_tools.http.connections import basic_authorization
from tests.support.hars import published_text, targets
from tests.support.servers import page, run_command, serve
from tests.support.spec_sites import LOGIN, PASSWORD, Server, search, spec

SHELL = '<div id=app></div><script src="/app.js"></script>'
A, B = spec("GET /accounts"), spec("GET /b")
VIEWER = '<div id="swagger-ui"></div>'


@pytest.mark.parametrize(
    "routes",
    [
        {"/v3/api-docs": A, "/v3/api-docs/swagger-config": {"urls": [{"url": "/v3/api-docs/b"}]}, "/v3/api-docs/b": B},
        {"/v3/api-docs/swagger-config": {"urls": [{"url": "/g/a"}, {"url": "/g/b"}]}, "/g/a": A, "/g/b": B},
        {"/swagger-resources": [{"swaggerVersion": "2", "location": f"/g/{group}"} for group in "ab"], "/g/a": A, "/g/b": B},
        {"/.well-known/api-catalog": {"linkset": [{"service-desc": [{"href": "/a.json"}, {"href": "/b.json"}]}]}, "/a.json": A, "/b.json": B},
        {"/docs": VIEWER + '<script>SwaggerUIBundle({urls: [{url: "x/a"}, {url: "x/b"}]})</script>', "/x/a": A, "/x/b": B},
        {"/redoc": '<redoc spec-url="/x"></redoc>', "/x": spec("GET /accounts", "GET /b")},
        {"/docs": VIEWER + "<script src=ui/swagger-ui-init.js></script>", "/ui/swagger-ui-init.js": f'let o = {{"swaggerDoc": {json.dumps(spec("GET /accounts", "GET /b"))}}}'},
        {
            "/swagger-ui/index.html": VIEWER + "<script src=swagger-initializer.js></script>",
            "/swagger-ui/swagger-initializer.js": 'SwaggerUIBundle({url: "https://petstore.example/v2", "configUrl": "/c"})',
            "/c": {"urls": [{"url": "/g/a"}, {"url": "/g/b"}]}, "/g/a": A, "/g/b": B,
        },
        {"/office/swagger.json": spec("GET /accounts", "GET /b")},
    ],
    ids=["related groups", "groups", "springfox", "rfc 9727", "swagger ui", "redoc", "embedded", "initializer", "base path"],
)  # fmt: skip
async def test_specs_are_found_behind_an_app_that_serves_every_path(routes):
    async with serve((site := Server(routes, otherwise=SHELL)).app) as url:
        catalog, _ = await search(f"{url}/office/")
    assert (targets(catalog), site.posts) == (["GET /accounts", "GET /b"], [])


async def test_finding_a_spec_ends_the_search_without_using_the_scripts_or_the_password():
    basic = {"securitySchemes": {"b": {"type": "http", "scheme": "basic"}}}
    async with serve((site := Server({"/": SHELL, "/openapi.json": A | {"components": basic}})).app) as url:
        _, findings = await search(url, {"rate": 20, "login": LOGIN})
    assert [str(source) for source in findings.sources] == [f"OpenAPI at {url}/openapi.json: 1 operation"]
    assert len(site.seen) < 8 and not any(
        "Authorization" in seen.headers or ".js" in seen.path[-3:] for seen in site.seen
    )


async def test_deny_rules_apply_to_probes():
    async with serve((site := Server({"/": "", "/openapi.json": A, "/swagger.json": B})).app) as url:
        catalog, _ = await search(url, {"deny": ["/openapi.json"]})
    assert (targets(catalog), "/openapi.json" in [seen.path for seen in site.seen]) == (["GET /b"], False)


async def test_finding_nothing_tells_what_was_tried_and_what_to_run(tmp_path):
    async with serve(Server({}, otherwise=SHELL).app) as url:
        process = await run_command("discover", url, "--rate", "1000", cwd=tmp_path)
    assert (process.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "/v3/api-docs" in process.stderr and f"har-crawler crawl {url} --user NAME" in process.stderr


@pytest.mark.parametrize(("other_paths", "expected_posts"), [(404, ["/graphql"]), (405, [])])
async def test_a_405_suggests_graphql_only_if_no_other_path_gives_it(other_paths, expected_posts):
    findings = Findings()
    async with serve((site := Server({"/": SHELL, "/graphql": 405}, otherwise=other_paths)).app) as url:
        with pytest.raises(NothingFoundError):
            await search(url, findings=findings)
    assert site.posts == expected_posts
    assert findings.tried[f"{url}/graphql"] == "status 405"


def if_header(header, value, content, otherwise=401):
    """A route that serves `content` only to a request whose header contains `value`."""
    return lambda seen: content if value in seen.headers.get(header, "") else otherwise


def form_site():
    """A site with a login form, a CSRF token and a session cookie."""

    def sign_in(seen):
        fields = dict(parse_qsl(seen.body.decode()))
        if fields == {"csrf": "c-1", "who": "ann", "secret": PASSWORD} and "pre=1" in seen.headers.get("Cookie", ""):
            return web.Response(status=303, headers={"Location": "/", "Set-Cookie": "sid=s-77; Path=/"})
        form = (
            "<form method=post><input type=hidden name=csrf value=c-1><input name=who><input type=password name=secret>"
        )
        return page(form, headers={"Set-Cookie": "pre=1"})

    def private(content):
        return lambda seen: if_header("Cookie", "sid=s-77", content, web.Response(status=302, headers={"Location": "/account/login"}))(seen)  # fmt: skip

    return Server(
        {"/account/login": sign_in, "/v2/api-docs": private(A), "/accounts": private([1])}, otherwise=private("Home")
    )


def token_site(login_path="/gate/v2/authenticate", field="email", script=True):
    """A site with a JSON login that issues a token. With `script`, the app's script calls that login."""

    def sign_in(seen):
        if seen.method == "POST" and field not in seen.json:
            return web.json_response({"detail": f"{field}: field required"}, status=422)
        is_right = seen.method == "POST" and seen.json == {field: "ann", "password": PASSWORD}
        return (
            {"data": {"accessToken": "t0ken-4471"}} if is_right else web.json_response({"message": "Wrong"}, status=401)
        )

    calls = 'const c=axios.create({baseURL:"/back/api"});c.get("/orders");'
    if script:
        calls += f'(e,t)=>axios.post("{login_path}",{{{field}:e,password:t}})'
    routes = {
        "/": SHELL,
        "/app.js": calls,
        login_path: sign_in,
        "/accounts": if_header("Authorization", "Bearer t0ken-4471", [1]),
    }
    return Server(routes | {"/back/api/v3/api-docs": if_header("Authorization", "Bearer t0ken-4471", A)})


def basic_site():
    """A site behind HTTP Basic."""
    authorization = basic_authorization("ann", PASSWORD)
    return Server(
        {
            "/": SHELL,
            "/api/openapi.json": if_header("Authorization", authorization, A),
            "/accounts": if_header("Authorization", authorization, [1]),
        }
    )


@pytest.mark.parametrize(
    "make_site", [form_site, token_site, lambda: token_site("/api/login", script=False), basic_site]
)
async def test_a_spec_behind_the_login_is_found_and_then_called(make_site, tmp_path):
    async with serve(make_site().app) as url:
        catalog, _ = await search(url, {"login": LOGIN}, output=tmp_path)
        result = await execute_async(catalog, "list_accounts", login=Login(**LOGIN))
    assert (targets(catalog), result.data) == (["GET /accounts"], [1])
    assert not any(secret in published_text(tmp_path) for secret in (PASSWORD, "t0ken-4471", "s-77", "c-1"))


async def test_a_write_in_a_forms_session_carries_its_csrf_token():
    site = form_site()
    private = site.routes["/v2/api-docs"]
    site.routes["/v2/api-docs"] = lambda seen: spec("POST /notes") if private(seen) is A else 401
    site.routes["/"] = if_header(
        "Cookie", "sid=s-77", '<meta name="csrf-token" content="c-2">', '<a href="/account/login">In</a>'
    )
    async with serve(site.app) as url:
        catalog, _ = await search(url, {"login": LOGIN})
        await execute_async(catalog, "create_note", login=Login(**LOGIN), allow_writes=True)
    assert (site.seen[-1].path, site.seen[-1].headers["X-CSRF-Token"]) == ("/notes", "c-2")


@pytest.mark.parametrize("make_site", [form_site, token_site])
async def test_a_rejected_password_is_sent_once(make_site):
    async with serve((site := make_site()).app) as url:
        with pytest.raises(CredentialsRejectedError):
            await search(url, {"login": LOGIN | {"password": "Wrong-pw-1"}})
    assert sum(b"Wrong-pw-1" in seen.body or "Authorization" in seen.headers for seen in site.seen) == 1


async def test_the_cookie_is_tried_alone_if_a_token_beside_it_is_refused():
    def only_cookie(seen):
        return A if "sid=" in seen.headers.get("Cookie", "") and "Authorization" not in seen.headers else 401

    async with serve(Server({"/": "", "/openapi.json": only_cookie}).app) as url:
        catalog, _ = await search(url, {"login": {"token": "t", "cookies": {"sid": "1"}}})
    assert targets(catalog) == ["GET /accounts"]


async def test_the_password_goes_to_no_other_origin():
    async with serve((other := Server({})).app) as elsewhere:
        form = f'<form method=post action="{elsewhere}/login"><input name=u><input type=password name=p></form>'
        script = f'fetch("{elsewhere}/login",{{method:"POST",body:JSON.stringify({{username:a,password:b}})}})'
        for routes in ({"/": form}, {"/": SHELL, "/app.js": script}):
            async with serve(Server(routes).app) as url:
                with pytest.raises(SignInError, match=r"login\.origins"):
                    await search(url, {"login": LOGIN})
    assert not other.posts and not any("Authorization" in seen.headers for seen in other.seen)


@pytest.mark.parametrize(
    ("path", "form"),
    [
        ("/sign_up", "<form method=post><input name=u><input type=password name=p>"),
        ("/", "<form method=post action=/users><input name=u><input type=password name=p><button>Join us</button>"),
        (
            "/login",
            "<form method=post action=/users><input name=u><input type=password name=p><button>Sign up</button>",
        ),
        ("/login", "<form method=post><input name=u><input type=password name=p><input type=password name=again>"),
        ("/", '<script>(n,p)=>a.post("/api/sessions",{title:n,password:p})</script>'),
    ],
)
async def test_a_form_that_creates_an_account_or_a_record_is_not_used_as_a_login(path, form):
    async with serve((site := Server({path: form})).app) as url:
        with suppress(NothingFoundError):
            await search(url + path, {"login": LOGIN})
    json_posts = [
        seen for seen in site.seen if seen.method == "POST" and seen.headers["Content-Type"] == "application/json"
    ]
    assert len(json_posts) == len(site.posts) and {"/users", "/sign_up", "/api/sessions"}.isdisjoint(site.posts)


class LoopbackResolver(AbstractResolver):
    """Resolves the given hosts to this machine, and records every lookup."""

    def __init__(self, *hosts):
        self.hosts, self.lookups = hosts, set()

    async def resolve(self, host, port=0, family=socket.AF_INET):
        self.lookups.add(host)
        if host not in self.hosts:
            raise OSError(socket.EAI_NONAME, "not known")
        return [{"hostname": host, "host": "127.0.0.1", "port": port, "family": socket.AF_INET, "proto": 0, "flags": 0}]

    async def close(self):
        pass


async def test_a_sibling_host_gets_no_credentials_until_it_is_trusted():
    def specs(seen):
        return (
            if_header("Authorization", "Bearer t-1", A)(seen) if seen.headers["Host"].startswith("admin-api.") else None
        )

    resolver, findings = LoopbackResolver("admin.shop.test", "admin-api.shop.test"), Findings()
    async with serve((site := Server({"/": SHELL, "/v3/api-docs": specs})).app) as local:
        url, sibling = (local.replace("127.0.0.1", host) for host in resolver.hosts)
        settings = {"login": {"token": "t-1", "cookies": {"sid": "1"}}}
        with pytest.raises(NothingFoundError):
            await search(url, settings, resolver=resolver, findings=findings)
        untrusted_headers = [seen.headers for seen in site.seen if seen.headers["Host"].startswith("admin-api.")]
        catalog, _ = await search(url, settings | {"hosts": [sibling]}, resolver=resolver)
    assert untrusted_headers and not any(
        "Authorization" in headers or "Cookie" in headers for headers in untrusted_headers
    )
    assert f'hosts = ["{sibling}"]' in findings.notes[0]
    assert catalog.operations[0].origin == sibling
    assert all(host.endswith(".shop.test") for host in resolver.lookups)


@pytest.mark.parametrize(
    ("origin", "domain"),
    [("https://admin.shop.co.kr", "shop.co.kr"), ("https://me.github.io", "me.github.io"), ("http://10.0.0.5", ""), ("http://[::1]", ""), ("http://intranet", "")],
)  # fmt: skip
def test_siblings_stay_under_the_registrable_domain(origin, domain):
    siblings = sibling_origins(origin)
    assert bool(siblings) == bool(domain) and all(sibling.endswith(f".{domain}") for sibling in siblings)


async def test_a_spec_that_names_no_server_gets_the_base_path_where_its_reads_exist():
    async with serve(
        Server({"/openapi.json": spec("GET /accounts", "POST /accounts"), "/api/accounts": 401}, otherwise=SHELL).app
    ) as url:
        catalog, _ = await search(url)
    assert targets(catalog) == ["GET /api/accounts", "POST /api/accounts"]


async def test_a_spec_that_quotes_the_sessions_token_is_published_without_it(tmp_path):
    document = spec(("GET /accounts", {"description": "Your key is k3y-of-ann-4471."}))
    async with serve(Server({"/openapi.json": document}).app) as url:
        await search(url, {"login": {"token": "k3y-of-ann-4471"}}, output=tmp_path)
    assert "Your key is" in published_text(tmp_path) and "k3y-of-ann" not in published_text(tmp_path)
