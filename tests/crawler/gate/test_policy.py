"""Which requests the policy passes and holds, with no browser or network."""

import json
from urllib.parse import quote, urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawler.explore.page_kinds import PageKinds
from crawler.gate.policy import RequestContext, Rules, decide, decide_message
from crawler.gate.sign_in import SignInStep
from crawler.gate.state import GateState
from crawler.gate.tabs import TabActivity
from crawler.gate.triggers import Trigger
from har_to_tools.config.rules import Rule, suggest_rule
from har_to_tools.har.request import Request
from har_to_tools.protocols.registry import recognise
from har_to_tools.safety.verdict import Cause

PASSWORD = "s3cret pass+word"


def request(target, body=None, **headers):
    method, path = target.split(" ", 1)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    if body is not None:
        is_form = isinstance(body, str)
        headers.setdefault("content-type", "application/x-www-form-urlencoded" if is_form else "application/json")
        body = (body if is_form else json.dumps(body)).encode()
    return Request(method, f"https://delete.search.example{path}", headers, body)


def passes(target, body=None, *, rules=None, context=None, **headers):
    return decide(
        request(target, body, **headers), rules or Rules(), context or RequestContext(Trigger(cause=Cause.NAVIGATION))
    ).passes


def cases(*items):
    return pytest.mark.parametrize(
        ("target", "body"), [(item, None) if isinstance(item, str) else item for item in items]
    )


@cases(
    "GET /api/users/5", "GET /authors", "GET /api/dagRuns", "GET /api/importErrors", "GET /dags/a/latest_run",
    "GET /api/sync/status", "GET /users/5/edit", "GET /api/posts?sort=updated&q=delete", "GET /api/datasets",
    "GET /api/deletedItems", "GET /api/settings", "GET /icons/delete.svg", "GET /js/tmpl/add-user.ejs", "GET /게시판/목록",
    "HEAD /api/users",
    "POST /api/getUserList", "POST /orders/filter", "POST /selectDeptList.do", "POST /selectUser.do", "POST /userList.do",
    "POST /api/flow_runs/count", "POST /api/events/count-by/day", "POST /index/_search", "POST /api/사용자조회",
    "POST /api/token/refresh", "POST /auth/refresh", "POST /api/refreshAccessToken", "GET /users?q=a&commit=Search",
    ("POST /api/orders/search", {"name": "x", "status": "deleted", "includeDeleted": True}),
    ("POST /api/runs/history", {"history_start": "2026", "limit": 5}),
    ("POST /api/query", {"sql": "SELECT updated_at FROM users -- note"}),
    ("POST /graphql", {"query": "query { deletedUsers { id } }"}),
    ("POST /graphql", [{"query": "{ a }"}, {"query": "{ b }"}]),
    ("POST /rpc", {"jsonrpc": "2.0", "method": "user.list", "id": 1}),
    ("POST /app/rpc", {"method": "torrent-get", "arguments": {}}),
    ("POST /app/rpc", {"method": "session-stats"}),
    ("POST /admin-ajax.php", "action=get_posts"),
    ("POST /oauth/token", "grant_type=refresh_token&refresh_token=x"),
    ("POST /socket.io/?EIO=4", "40"),
)  # fmt: skip
def test_reads_pass(target, body):
    assert passes(target, body)


@cases(
    "PUT /api/search", "PATCH /api/list", "DELETE /authors/5", "PROPPATCH /a", "POST /checkout", "POST /", "POST /api/users",
    "POST /api/getAndDeleteUser", "POST /api/getOrCreateUser", "POST /api/getAndLock", "POST /api/search/delete",
    "POST /api/delete/list", "POST /api/searches", "POST /api/filters", "POST /api/saved-search", "POST /api/mailing_list",
    "POST /api/playlist", "POST /api/list/5", "POST /api/messages/5/read", "POST /api/readAll", "POST /api/plans/5/select",
    "POST /api/selectPlan", "POST /api/getNextId", "POST /api/searchHistory", "POST /api/목록저장", "POST /api/login",
    "POST /api/tokens/5/refresh", "POST /auth/providers/refresh", "POST /api/token/refresh?action=delete",
    "POST /api/uploadList/run", "POST /api/importList", "POST /api/syncUserList",
    "GET /logout", "GET /log-out", "GET /users/5/delete", "GET /users/5/delete.json", "GET /deleteuser.php?id=5",
    "GET /dashboard/new/", "GET /jobs/5/run", "GET /jobs/5:cancel", "GET /users/5/%64elete", "GET /delete/5", "GET /userDel.do",
    "GET /회원/삭제", "GET /u?action=delete", "GET /u?cmd=doRemove", "GET /u?_method=PUT", "GET /u?delete=5", "GET /u?logout",
    "GET /index.php?r=user/delete", "GET /users/5/edit?role=admin", "GET /pixel.png?action=delete", "HEAD /users/5/delete",
    "GET /api/runReport/send", "GET /api/importData", "GET /api/users/delete/me.png?id=5",
    "GET /graphql?" + urlencode({"query": "mutation { a }"}),
    ("POST /api/orders/5/status", {"status": "paid"}),
    ("POST /api/filter", {"name": "Mine", "jql": "a = b"}),
    ("POST /api/orders/search", {"q": "a", "save": True}),
    ("POST /api/messages/list", {"markAsRead": True}),
    ("POST /api/getData", {"action": "delete"}),
    ("POST /api/getData", {"rows": [{"rowStatus": "D"}]}),
    ("POST /api/getData", {"sqlId": "user.updateName"}),
    ("POST /api/list", "_method=DELETE"),
    ("POST /api/audit", {"action": "list_users"}),
    ("POST /api/monitors", {"method": "GET", "url": "x"}),
    ("POST /api/query", {"sql": "DELETE FROM users"}),
    ("POST /api/query", {"query": "select 1; drop table users"}),
    ("POST /api/query", {"q": "WITH d AS (DELETE FROM t RETURNING *) SELECT * FROM d"}),
    ("POST /api/query", {"sql": "SELECT * INTO copy FROM users"}),
    ("POST /api/query", {"sql": "/* x */ VACUUM"}),
    ("POST /graphql", {"query": "mutation GetUser { a }"}),
    ("POST /graphql", {"query": "query { deleteUser(id: 5) }"}),
    ("POST /graphql", [{"query": "{ a }"}, {"query": "mutation { b }"}]),
    ("POST /graphql", [{"query": "{ a }"}, 5]),
    ("POST /graphql", {"query": "query A { a } mutation B { b }", "operationName": "B"}),
    ("POST /graphql", {"query": "{ broken"}),
    ("POST /graphql", {"operationName": "Promote", "extensions": {"persistedQuery": {"sha256Hash": "a" * 64}}}),
    ("POST /api/queries", {"query": "{ a }"}),
    ("POST /rpc", [{"jsonrpc": "2.0", "method": "user.list"}, {"jsonrpc": "2.0", "method": "user.zap"}]),
    ("POST /api.php?action=list", "action=zap"),
    ("POST /socket.io/?EIO=4", '42["save"]'),
)  # fmt: skip
def test_writes_and_unknowns_are_held(target, body):
    assert not passes(target, body)


def test_method_overrides_uploads_and_unreadable_bodies_are_held():
    assert not passes("POST /api/list", {}, x_http_method_override="DELETE")
    assert not passes("POST /api/search", "\x1f\x8b", content_type="application/json", content_encoding="gzip")
    upload = '--b\r\nContent-Disposition: form-data; name="f"; filename="a"\r\n\r\nx\r\n--b--\r\n'
    assert not passes("POST /api/search", upload, content_type="multipart/form-data; boundary=b")


class RequestSequence:
    """Decides on requests one after another, and remembers them as the gate does."""

    def __init__(self):
        self.state = GateState()
        self.tab = self.state.tabs[0] = TabActivity()

    def passes(self, trigger, target, body=None, **headers):
        self.tab.begin(trigger)
        built = request(target, body, **headers)
        key = self.state.request_key(built)
        context = self.state.context_for(built, key, self.tab)
        decision = decide(built, Rules(), context)
        self.state.note_decision(key, self.tab, decision, context)
        return decision.passes


PAGE, AMBER, DELETE = Trigger(), Trigger("Amber", Cause.CONTROL), Trigger("Delete", Cause.ACTION)


def test_after_an_action_only_what_is_certain_passes():
    sequence = RequestSequence()
    assert not sequence.passes(DELETE, "GET /api/items/5")
    assert not sequence.passes(DELETE, "POST /api/getItem", {"id": 5})
    assert sequence.passes(DELETE, "POST /graphql", {"query": "{ a }"})
    assert sequence.passes(DELETE, "GET /chunk.js")


@pytest.mark.parametrize(
    ("target", "before", "after"),
    [
        ("POST /Parts.aspx", "__EVENTARGUMENT=Page$2", "__EVENTARGUMENT=Zzwq$0"),
        ("POST /parts/list.do", "gubun=S", "gubun=X"),
        ("POST /rpc", {"jsonrpc": "2.0", "id": 1, "method": "part.get", "params": {"id": 5}}, {"jsonrpc": "2.0", "id": 1, "method": "part.get", "params": {"id": 6}}),
    ],
)  # fmt: skip
def test_under_an_action_a_request_passes_again_only_with_the_same_values(target, before, after):
    sequence = RequestSequence()
    assert sequence.passes(PAGE, target, before)
    assert sequence.passes(DELETE, target, before)
    assert not sequence.passes(DELETE, target, after)


def test_a_poll_is_the_same_request_whatever_its_time_and_number():
    sequence = RequestSequence()
    assert sequence.passes(PAGE, "POST /rpc?_=1798000000001", {"jsonrpc": "2.0", "id": 1, "method": "part.list", "params": {"since": "2026-01-01T10:00:00Z"}})  # fmt: skip
    assert sequence.passes(DELETE, "POST /rpc?_=1798000000999", {"jsonrpc": "2.0", "id": 2, "method": "part.list", "params": {"since": "2026-01-01T10:00:05Z"}})  # fmt: skip


def test_a_name_in_the_path_is_an_id_only_if_a_response_listed_it():
    sequence, page_kinds = RequestSequence(), PageKinds()
    sequence.state.without_ids = page_kinds.without_ids
    page_kinds.note_response(["pools"], [{"name": "zzwq"}])
    assert sequence.passes(PAGE, "GET /orders/5/qqwz")
    assert not sequence.passes(AMBER, "GET /orders/5/xxwq")
    assert sequence.passes(AMBER, "GET /pools/zzwq")
    assert not sequence.passes(AMBER, "GET /orders/zzwq")


def test_what_a_control_sent_stays_held_until_a_fresh_page_sends_it():
    sequence = RequestSequence()
    assert not sequence.passes(AMBER, "GET /api/tick")
    assert not sequence.passes(PAGE, "GET /api/tick")
    assert sequence.passes(Trigger(is_fresh=True), "GET /api/tick")


def test_what_a_control_without_a_label_sent_stays_held_too():
    sequence = RequestSequence()
    assert not sequence.passes(Trigger("", Cause.CONTROL), "GET /api/tick")
    assert not sequence.passes(PAGE, "GET /api/tick")


def test_a_field_may_filter_a_list_but_not_send_a_value_to_a_record():
    sequence, field = RequestSequence(), Trigger("Team", Cause.CONTROL, kind="field")
    assert sequence.passes(field, "GET /api/users?team=red")
    assert not sequence.passes(field, "GET /api/users/5/teams/2")
    assert not sequence.passes(field, "GET /api/notes?title=examplezqxabcde")
    assert sequence.passes(Trigger("Find", Cause.CONTROL, kind="search"), "GET /api/notes?title=zqxabcde")


def test_a_prefetch_is_a_guess():
    assert not RequestSequence().passes(PAGE, "GET /orders/5/zzwq", sec_purpose="prefetch")


def test_before_anything_is_typed_only_the_start_of_a_flow_passes():
    waiting = RequestContext(sign_in=SignInStep())
    assert not passes("POST /api/token", {}, context=waiting)
    assert not passes("POST /newsletter/auth", {"list": 1}, context=waiting)
    assert passes("POST /auth/login_flow", {"client_id": "x", "redirect_uri": "y"}, context=waiting)
    assert passes("POST /api/token", {}, context=RequestContext(sign_in=SignInStep(has_begun=True)))


@pytest.mark.parametrize(
    ("rule", "target", "is_denied"),
    [
        ("/bills/**", "GET /bills", True), ("/bills/**", "GET /bills/5/lines", True), ("/bills/**", "GET /billsets", False),
        ("/a/**/lines", "GET /a/lines", True), ("/a/bills/**", "GET /a/bills%2F5", True), ("GET /bills", "HEAD /bills", True),
    ],
)  # fmt: skip
def test_a_deny_rule_covers_every_way_to_write_its_path(rule, target, is_denied):
    assert passes(target, rules=Rules(deny=(Rule.parse(rule),))) is not is_denied


def test_a_suggested_rule_keeps_the_route_and_is_never_all_wildcards():
    assert suggest_rule(request("POST /index.php?route=/lint&x=1"), "") == "POST /index.php?route=/lint"
    assert suggest_rule(request("GET /5001"), "") == ""


@given(
    method=st.sampled_from(["GET", "POST", "PROPFIND"]),
    segments=st.lists(st.text(min_size=1, max_size=8), max_size=3),
    query=st.dictionaries(st.sampled_from(["id", "action", "route", "q", "a b", "x[0]"]), st.text(max_size=8)),
)
def test_the_rule_for_a_kind_of_request_always_denies_that_request(method, segments, query):
    built = request(f"{method} /{'/'.join(quote(segment, safe='') for segment in segments)}?{urlencode(query)}")
    call = recognise(built)[1][0].name
    assert Rule.parse(suggest_rule(built, call, is_exact=True)).denies(built, call)


def test_a_rule_may_name_one_socket_message():
    rules = Rules(allow=(Rule.parse("WS /ws zzwq"),))
    decisions = [decide_message(request("GET /ws"), json.dumps({"type": name}), rules, RequestContext()) for name in ("zzwq", "qqwz")]  # fmt: skip
    assert [decision.passes for decision in decisions] == [True, False]


SIGNING_IN = RequestContext(Trigger(cause=Cause.NAVIGATION), sign_in=SignInStep((PASSWORD,), is_secret=True))


@cases(
    ("POST /", urlencode({"p": PASSWORD})),
    ("POST /api/sessions/create", {"p": PASSWORD}),
    ("POST /loginProc.do", "hash=abc&commit=Sign+in"),
    ("POST /auth/token", {}),
    ("POST /saml/acs", "SAMLResponse=abc"),
    ("PUT /api/session", {"p": PASSWORD}),
    ("POST /graphql", {"query": "mutation Go($p: String) { login(p: $p) }", "variables": {"p": PASSWORD}}),
)
def test_sign_in_steps_pass_only_while_signing_in(target, body):
    assert not passes(target, body)
    assert passes(target, body, context=SIGNING_IN)


@cases(
    "POST /payments/5/authorize", "POST /api/credentials", "POST /api/sessions",
    "POST /api/audit", "POST /auth/users", "POST /api/tokens", "POST /login/history", "DELETE /api/session",
    "PUT /api/session", "GET /auth/logout", "GET /auth/login?action=delete", ("POST /session", "_method=DELETE"),
    ("POST /register", {"password": PASSWORD}),
    ("POST /users/create", {"password": PASSWORD}),
    ("POST /account/changePassword", {"password": PASSWORD}),
    ("POST /account", {"password": PASSWORD, "password_confirmation": PASSWORD}),
    ("POST /graphql", {"query": "mutation { login deleteAll }", "variables": {"p": PASSWORD}}),
)  # fmt: skip
def test_other_writes_are_held_even_while_signing_in(target, body):
    assert not passes(target, body, context=SIGNING_IN)


def test_rules_override_and_deny_wins():
    rules = Rules(
        allow=tuple(map(Rule.parse, ["post /api/*/forecast", "POST /rpc free-space", "GET /reports/**"])),
        deny=tuple(map(Rule.parse, ["GET /**?style=*", "/reports/secret"])),
    )
    assert passes("POST /api/orders/forecast/", rules=rules)
    assert not passes("POST /api/a/b/forecast", rules=rules)
    assert not passes("DELETE /api/orders/forecast", rules=rules)
    assert passes("GET /reports/new", rules=rules)
    assert not passes("GET /reports/secret", rules=rules)
    assert not passes("GET /diff?style=split", rules=rules)
    allowed, other = ({"jsonrpc": "2.0", "method": name} for name in ("free-space", "zap"))
    assert passes("POST /rpc", allowed, rules=rules)
    assert not passes("POST /rpc", [allowed, other], rules=rules)
    assert passes("DELETE /a", rules=Rules(safe_mode=False))


def test_words_in_the_base_path_are_no_evidence():
    assert passes("GET /new/home", rules=Rules(base=("new",)))
    assert passes("GET /new/lib/jquery-migrate.min.js", rules=Rules(base=("new",)))
    assert not passes("GET /new/home/new", rules=Rules(base=("new",)))


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("ping", True), ("2probe", True), ('{"type":"auth","token":"x"}', True), ('{"op":"subscribe","to":"a"}', True),
        ('42["getUsers"]', True), ('{"protocol":"json","version":1}\x1e', True), ("SUBSCRIBE\nid:1\n\n\0", True),
        ('{"id":"1","type":"subscribe","payload":{"query":"subscription { a }"}}', True),
        ('{"id":"1","type":"subscribe","payload":{"query":"mutation { a }"}}', False),
        ('{"op":"remove"}', False), ('{"type":"ping","action":"delete"}', False), ('42["chat","hi"]', False),
        ('{"type":6}\x1e{"type":1,"target":"Save"}\x1e', False), ("SUBSCRIBE\n\n\0SEND\n\n\0", False),
        ("ls\n", False), ("{}", True), (b"\x00", False),
    ],
)  # fmt: skip
def test_socket_messages_pass_only_if_they_read(message, expected):
    assert decide_message(request("GET /ws"), message, Rules(), RequestContext()).passes is expected


NOUNS = st.sampled_from(["user", "orders", "item", "report", "list", "search", "get", "filter", "query"])
JOINERS = st.sampled_from(["/".join, "_".join, "-".join, lambda words: words[0] + "".join(map(str.title, words[1:]))])


@given(
    words=st.lists(NOUNS, max_size=3),
    verb=st.sampled_from(["delete", "approve", "save", "löschen", "supprimer", "eliminar", "удалить", "削除", "저장"]),
    at=st.integers(0, 3),
    join=JOINERS,
    method=st.sampled_from(["GET", "POST"]),
)
def test_no_read_word_outweighs_a_write_verb(words, verb, at, join, method):
    words.insert(at, verb)
    assert not passes(f"{method} /api/{join(words)}")


ANY_JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=12) | st.sampled_from(["{ a }", "get", "2.0"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["query", "method", "action", "jsonrpc", "params", "variables", "extensions", ""]), inner),
)  # fmt: skip


@given(
    path=st.text(max_size=20) | st.sampled_from(["graphql", "rpc", "a.php"]),
    body=ANY_JSON,
    method=st.sampled_from(["GET", "POST", "PUT", "PATCH", "DELETE"]),
)
def test_any_request_gets_a_reason_and_changing_methods_never_pass(path, body, method):
    built = request(f"{method} /{path}", [body] if isinstance(body, str) else body)
    decision = decide(built, Rules(), RequestContext())
    assert decision.reason
    assert method in ("GET", "POST") or not decision.passes


@cases(
    "POST /api/runs/17/lateness",
    "POST /api/부서/현재",
    "POST /api/a%2Fb/x",
    ("POST /rpc", {"method": "free-space", "arguments": {"a": 1}}),
)
def test_the_suggested_rule_allows_the_request(target, body):
    built = request(target, body)
    rule = Rule.parse(suggest_rule(built, recognise(built)[1][0].name))
    assert not passes(target, body)
    assert passes(target, body, rules=Rules(allow=(rule,)))
