"""The `crawl` command says what it missed, and follows its own advice."""

import asyncio

from har_to_tools import Catalog
from tests.support.servers import Office, page, run_command, serve
from tests.support.spec_sites import spec

HOME = """
<nav>{links}</nav>
<form method=post onsubmit="return false"><label>Title <input name=title></label><button>Save note</button></form>
<script>
fetch('/api/notes');
window.rename = (id, changes) => fetch(`/api/notes/${{id}}`, {{method: 'PATCH', body: JSON.stringify(changes)}});
</script>"""


async def test_a_crawl_without_specs_starts_at_its_focus_and_lists_what_it_missed(tmp_path):
    paths = [f"/{name}-reports" for name in ("amber", "blue", "coral", "grey", "ivory", "jade", "olive", "pearl")]

    async def slow(request):
        await asyncio.sleep(3)
        return page("Nothing to report")

    home = HOME.format(links="".join(f"<a href={path}>{path[1:]}</a>" for path in paths))
    office = Office({"/": home, "/openapi.json": spec("GET /declared"), "/api/notes": []} | dict.fromkeys(paths, slow))
    async with serve(office.app) as url:
        flags = ["--no-specs", "--focus", "/pearl-reports", "--max-time", "6", "-o", tmp_path]
        done = await run_command("crawl", f"{url}/", *flags, module="crawler")

    summary = done.stdout
    opened = [path for target in office.arrived if (path := target.removeprefix("GET ")) in paths]
    assert (done.returncode, opened[0]) == (0, "/pearl-reports")
    assert "GET /openapi.json" not in office.arrived
    assert not any(operation.evidence.declared for operation in Catalog.load(tmp_path).operations)

    sections = {section.partition(" (")[0]: section for section in summary.split("\n\n")}
    unopened = sections["Kinds of page that were not opened"]
    assert all(url + path in unopened for path in set(paths) - set(opened))
    assert f"Save note  on {url}/" in summary
    assert "PATCH /api/notes/{" in sections["Operations whose arguments are still unknown"]
    assert f"For example: --focus={url}/ '--focus=Save note'" in summary


async def test_a_page_that_is_still_loading_when_the_time_is_up_is_listed(tmp_path):
    async def never(request):
        await asyncio.sleep(15)

    office = Office({"/": "<nav><a href=/>Home</a><a href=/reports>Reports</a></nav>", "/reports": never})
    async with serve(office.app) as url:
        flags = ["--no-specs", "--max-time", "9", "-o", tmp_path]
        done = await run_command("crawl", f"{url}/", *flags, module="crawler")
    assert f"{url}/reports" in done.stdout.partition("Kinds of page that were not opened")[2]
