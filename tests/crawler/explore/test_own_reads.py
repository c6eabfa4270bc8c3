"""One crawl of an app whose script names more than its page calls: what is called, and what never arrives."""

import json

import psutil
from aiohttp import web

from crawler import Site, crawl
from tests.support.servers import page, recorded, serve

ACTING = """jobs/${jobId}/retry export logout queue/next cleanup/${jobId} jobs/${jobId}/stornieren commandes/${jobId}/annuler
    cola/siguiente jobs/${jobId}/취소 jobs/${jobId}/отменить sms/code"""
READING = """jobs jobs/${jobId} jobs/${jobId}/builds jobs/${jobId}/builds/${buildId}/logs jobs/${jobId}/stats invoices
    salaries plugins/${jobId}/details gadgets jobs/${jobId}/gadgets widgets jobs/${jobId}/errors"""
SCRIPT = "".join(
    f"window.call{number} = (jobId, buildId) => fetch(`/api/{path}`);\n"
    for number, path in enumerate((ACTING + " " + READING).split())
) + (
    """window.claim = (jobId) => fetch(`/api/jobs/${jobId}/get_pending_builds`, {method: 'POST', body: '{}'});
    window.seek = () => fetch('/api/builds/search', {method: 'POST', body: JSON.stringify({})});
    const headers = {authorization: 'Bearer 9f8e7d6c5b4a39281706f5e4'};
    fetch('/api/' + location.search.slice(1, 1) + 'jobs', {headers});
    const period = JSON.stringify({start_date: '2024-01-01', end_date: '2024-02-01'});
    const asJson = {...headers, 'content-type': 'application/json'};
    fetch('/api/' + location.search.slice(1, 1) + 'jobs/history', {method: 'POST', headers: asJson, body: period});
    window.past = (filter) => fetch('/api/builds/history', {method: 'POST', body: JSON.stringify(filter)});
    window.peek = (jobId) => fetch(`/api/jobs/${jobId}/messages?markSeen=false`, {headers});
    peek(11);
    window.purge = () => fetch('/api/invoices', {headers});"""
)
JOBS = {"11": [], "12": ["501"], "13": ["502"]}


class App:
    def __init__(self):
        self.ledger = []
        self.app = web.Application()
        self.app.router.add_route("*", "/{path:.*}", self._handle)

    async def _handle(self, request):
        if request.path == "/":
            return page("<button onclick='purge()'>Delete all</button><script src=/app.js></script>")
        if request.path == "/app.js":
            return web.Response(text=SCRIPT, content_type="text/javascript")
        if request.path.startswith("/api/") and "authorization" in request.headers:
            self.ledger.append(f"{request.method} {request.path}")
            status, body = self._answer(request.path.split("/")[2:], request.query)
            return web.json_response(body, status=status)
        return web.Response(status=401 if request.path.startswith("/api/") else 404)

    def _answer(self, path, query):
        match path:
            case ["jobs"]:
                return 200, [{"id": int(job), "title": "Nightly"} for job in JOBS]
            case [_, "history"]:
                return 200, [{"day": "2024-01-01", "count": 2}]
            case ["jobs", job]:
                return 200, {"id": int(job), "retries": 3 if job == "13" else None}
            case ["jobs", job, "builds"]:
                return 200, {"items": [{"id": int(build), "ok": True} for build in JOBS[job]]}
            case ["jobs", job, "builds", build, "logs"] if build in JOBS[job]:
                return 200, [{"line": 1, "text": "done"}]
            case ["jobs", _, "stats"] if "since" not in query:
                return 422, {"detail": [{"loc": ["query", "since"], "msg": "Field required"}]}
            case ["jobs", _, "stats"]:
                return 200, {"mean": 1.5}
            case ["builds", "search"]:
                return 200, {"total": 0, "items": []}
            case ["jobs", _, "messages"]:
                return 200, [{"text": "Hello"}]
            case ["widgets"]:
                return 200, {"status": "error", "message": "Not licensed"}
            case ["jobs", _, "errors"]:
                return 404, {"detail": "That job has none"}
        return 404, {"detail": "Not Found"}


async def test_reads_that_no_click_reached_are_called_and_nothing_else(tmp_path):
    app = App()
    async with serve(app.app) as url:
        site = Site(url=f"{url}/", rate=500, specs=False, deny=["GET /api/salaries"], max_time=90)
        catalog = (await crawl(site, tmp_path)).catalog
    assert not [child for child in psutil.Process().children() if "search_process" in " ".join(child.cmdline())]

    nowhere = [line for line in app.ledger if "00000000" in line]
    assert len(nowhere) == 1
    with_each_job = ["jobs/{}", "jobs/{}/builds", "jobs/{}/stats", "jobs/{}/errors", "jobs/{}/gadgets"]
    paths = ["jobs", "gadgets", "widgets", "jobs/12/builds/501/logs", "jobs/13/builds/502/logs", "jobs/11/messages"]
    paths += [path.format(job) for path in with_each_job for job in JOBS]
    arrived = {line for line in app.ledger if line not in nowhere and "/plugins/" not in line}
    posts = ("POST /api/builds/search", "POST /api/jobs/history", "POST /api/builds/history")
    assert arrived == {*posts, *(f"GET /api/{path}" for path in paths)}

    operations = {operation.route: operation for operation in catalog.operations}
    assert not [route for route in operations if "gadgets" in route]
    assert "GET /api/plugins/{}/details" in operations  # it may only have lacked a plugin's id
    assert not [route for route in operations if "000" in route]
    for route in ("GET /api/jobs/{}/errors", "GET /api/widgets", "GET /api/salaries"):
        assert not operations[route].evidence.observed
    assert all(response.status == 200 for response in operations["GET /api/jobs/{}/stats"].responses)
    assert "since" in [parameter.name for parameter in operations["GET /api/jobs/{}/stats"].parameters]
    assert not operations["GET /api/jobs/{}/stats"].constants
    assert "integer" in json.dumps(operations["GET /api/jobs/{}"].responses[0].content)
    assert operations["GET /api/jobs/{}/builds/{}/logs"].effect == "read"

    own = [entry for entry in recorded(tmp_path) if "_template" in entry]
    assert len(own) == len(app.ledger) - app.ledger.count("GET /api/jobs") - app.ledger.count(
        "GET /api/jobs/11/messages"
    ) - app.ledger.count("POST /api/jobs/history")
    assert {entry["_cause"] for entry in own} == {"guess"}
