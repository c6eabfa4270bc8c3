"""`har-to-tools discover`"""

import argparse
import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from har_to_tools.catalog.model import Catalog
from har_to_tools.cli.common import WRITTEN, default_folder, emit
from har_to_tools.cli.site_options import DEFAULT_CONFIG, TOKEN_VARIABLE, add_tls
from har_to_tools.errors import InputError, NothingFoundError, printable
from har_to_tools.files import as_json
from har_to_tools.memory import without_cycle_collection
from har_to_tools.protocols.registry import protocol_of

if TYPE_CHECKING:
    from har_to_tools.merge.findings import Findings
    from har_to_tools.pipeline.discover import DiscoverOptions

_LISTED = 40


def register(commands: Any) -> None:
    parser = commands.add_parser("discover", help="find a site's spec, or read its scripts; merge specs and recordings")
    parser.add_argument(
        "sources", nargs="*", metavar="URL|FILE", help="a site, a spec, grpc://HOST:PORT, or a recording"
    )
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="default: the first source's host or name")
    parser.add_argument("--all", action="store_true", help="read the scripts even where a spec is found")
    parser.add_argument("--no-specs", action="store_true", help="do not probe for a spec")
    parser.add_argument("--no-bundles", action="store_true", help="take no operation from scripts")
    parser.add_argument("--accept", action="store_true", help="what makes the run unhealthy is a real change")
    parser.add_argument("--base-url", metavar="URL", help="where the API is served, whatever its spec says")
    parser.add_argument("--openapi", choices=("3.0", "3.1"), default="3.0", help="the version to write (default: 3.0)")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    group = parser.add_argument_group("reaching the site", f"A token comes from {TOKEN_VARIABLE}.")
    group.add_argument("--user", metavar="NAME", help="the password comes from HAR_TO_TOOLS_PASSWORD, or a prompt")
    group.add_argument("--site", metavar="NAME", help="take the URL and settings of this site of sites.toml")
    group.add_argument("--config", type=Path, metavar="FILE", help=f"default: {DEFAULT_CONFIG}")
    group.add_argument("--session", type=Path, metavar="FILE", help="use what `har-crawler login` saved")
    group.add_argument("--trust", action="append", default=[], metavar="ORIGIN", help="also send credentials there")
    add_tls(group)
    group.add_argument("--rate", type=float, metavar="N", help="requests a second (default: 20)")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    import asyncio

    from har_to_tools.merge.findings import Findings
    from har_to_tools.pipeline.discover import discover_async, is_url

    chosen = _chosen(options, [one for one in options.sources if is_url(one)])
    sources = options.sources or ([chosen["site"].url] if "site" in chosen else [])
    if not sources:
        raise InputError("Give a URL, a spec file, a recording, or --site.")
    host = re.sub(r"[^\w.-]+", "-", sources[0].partition("://")[2].partition("/")[0])
    folder = options.output or (Path(host) if is_url(sources[0]) else default_folder(Path(sources[0])))
    findings = chosen["findings"] = Findings()
    try:
        with without_cycle_collection():
            catalog = asyncio.run(discover_async(sources, folder, **chosen))
    except NothingFoundError as error:
        _report(options, findings, None, [str(error), *_tried(findings), *findings.notes, *_next_step(options, chosen)])
        return 1
    _report(options, findings, catalog, [*_found(findings, catalog), f"Wrote {folder}/: {WRITTEN}"])
    return 0


def _chosen(options: argparse.Namespace, urls: list[str]) -> "DiscoverOptions":
    from har_to_tools.config.load import load_config, validate
    from har_to_tools.config.passwords import ask_password, certificate_settings
    from har_to_tools.config.site import Site
    from har_to_tools.pipeline.discover import web_url

    chosen: DiscoverOptions = {
        "specs": not options.no_specs,
        "bundles": not options.no_bundles,
        "every_source": options.all,
        "accept": options.accept,
        "base_url": options.base_url or "",
        "openapi_version": "3.1.0" if options.openapi == "3.1" else "3.0.3",
    }
    if not (urls or options.site):
        return chosen
    site = load_config(options.config or DEFAULT_CONFIG).site(options.site) if options.site else None
    site = site or validate(Site, {"url": web_url(urls[0])})
    login = dict(site.login) | ({"session": options.session} if options.session else {})
    if options.user:
        login |= {"username": options.user, "password": ask_password(options.user)}
    if not options.site and (token := os.environ.get(TOKEN_VARIABLE)):
        login["token"] = token
    given = {key: value for key in ("ca_file", "rate") if (value := getattr(options, key)) is not None}
    given |= certificate_settings(options.client_cert, options.client_key)
    chosen["site"] = validate(Site, dict(site) | given | {"login": login, "hosts": (*site.hosts, *options.trust)})
    return chosen


def _report(options: argparse.Namespace, findings: "Findings", catalog: Catalog | None, lines: list[str]) -> None:
    print(printable("\n".join(lines)), file=sys.stderr)
    if options.json:
        told = {key: getattr(findings, key) for key in ("sources", "disagreements", "notes", "tried")}
        emit(as_json({"operations": len(catalog.operations) if catalog else 0} | told))


def _found(findings: "Findings", catalog: Catalog) -> Iterator[str]:
    yield from findings.lines(_LISTED)
    if len(findings.sources) > 1:
        yield f"Merged into {len(catalog.operations)} operations."
    if any(not one.origin and protocol_of(one).has_origin for one in catalog.operations):
        yield "The spec names no server. Give --base-url, here or to `call`."


def _tried(findings: "Findings") -> Iterator[str]:
    by_outcome: dict[tuple[str, str], list[str]] = {}
    for url, outcome in sorted(findings.tried.items()):
        scheme, _, host, *steps = url.split("/")
        by_outcome.setdefault((f"{scheme}//{host}", outcome), []).append("/" + "/".join(steps))
    yield "Tried:" if by_outcome else "Only the page and its scripts were read."
    yield from (f"  {origin}, {outcome}: {' '.join(paths)}" for (origin, outcome), paths in by_outcome.items())


def _next_step(options: argparse.Namespace, chosen: "DiscoverOptions") -> Iterator[str]:
    command = ["har-crawler", "crawl", options.site or chosen["site"].url.partition("?")[0]]
    command += ["--config", str(options.config)] if options.config else []
    command += [] if options.site else ["--user", options.user or "NAME"]
    yield f"Next, let a browser click through the app:  {shlex.join(command)}"
