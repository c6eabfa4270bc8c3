"""`har-to-tools discover`: build a catalog from a site's spec or scripts, or from spec files and recordings."""

import argparse
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from har_to_tools.catalog.model import Catalog
from har_to_tools.cli.common import print_note, write_output
from har_to_tools.cli.output_folder import OUTPUT_FILES, add_openapi_flag, default_folder
from har_to_tools.config.command_line import (
    DEFAULT_CONFIG,
    TOKEN_VARIABLE,
    add_accept_flag,
    add_config_flag,
    add_role_flag,
    add_session_flag,
    add_tls_flags,
    add_user_flag,
    build_site,
)
from har_to_tools.config.load import load_config, validate_settings
from har_to_tools.config.site import Site
from har_to_tools.errors import InputError, NothingFoundError
from har_to_tools.files import as_json
from har_to_tools.merge.findings import Findings
from har_to_tools.pipeline.discover import DiscoverOptions, discover, is_url, web_url
from har_to_tools.pipeline.output import OPENAPI_VERSIONS
from har_to_tools.protocols.registry import protocol_of

_MAX_LISTED = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="*", metavar="URL|FILE", help="a site, a spec, grpc://HOST:PORT, or a recording"
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="DIR", help="the output folder (default: named after the first source)"
    )
    parser.add_argument("--all", action="store_true", help="read the site's scripts even if a spec is found")
    parser.add_argument("--no-specs", action="store_true", help="do not look for a spec")
    parser.add_argument("--no-bundles", action="store_true", help="do not take operations from the site's scripts")
    add_accept_flag(parser)
    parser.add_argument("--base-url", metavar="URL", help="the API's base URL; overrides the one in the spec")
    add_openapi_flag(parser)
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    group = parser.add_argument_group("connecting to the site", f"To use an access token, set {TOKEN_VARIABLE}.")
    add_user_flag(group)
    add_role_flag(group)
    group.add_argument("--site", metavar="NAME", help="use the URL and settings of this site from sites.toml")
    add_config_flag(group)
    add_session_flag(group)
    group.add_argument(
        "--trust",
        action="append",
        default=[],
        metavar="ORIGIN",
        help="also send credentials to this origin (repeatable)",
    )
    add_tls_flags(group)
    group.add_argument("--rate", type=float, metavar="N", help="requests per second (default: 20)")


def run(options: argparse.Namespace) -> int:

    site = _site_from(options)
    sources = options.sources or ([site.url] if site else [])
    if not sources:
        raise InputError("Give a URL, a spec file, a recording, or --site.")
    folder = options.output or _folder_for(sources[0])
    findings = Findings()
    discover_options: DiscoverOptions = {
        "specs": not options.no_specs,
        "bundles": not options.no_bundles,
        "every_source": options.all,
        "accept": options.accept,
        "base_url": options.base_url or "",
        "openapi_version": OPENAPI_VERSIONS[options.openapi],
        "findings": findings,
    }
    if site:
        discover_options["site"] = site
    try:
        catalog = discover(sources, folder, **discover_options)
    except NothingFoundError as error:
        lines = [str(error), *_tried_lines(findings), *findings.notes]
        if site:
            lines.append(f"Next, let a browser click through the app:  {_crawl_command(options, site)}")
        _print_report(options, findings, None, lines)
        return 1
    _print_report(options, findings, catalog, [*_result_lines(findings, catalog), f"Wrote {folder}/: {OUTPUT_FILES}"])
    return 0


def _site_from(options: argparse.Namespace) -> Site | None:
    """Return the site of `--site` or of the first URL, with the flags applied. None if all sources are files."""

    urls = [source for source in options.sources if is_url(source)]
    if options.site:
        site = load_config(options.config or DEFAULT_CONFIG).site(options.site)
    elif urls:
        site = validate_settings(Site, {"url": web_url(urls[0])})
    else:
        return None
    return build_site(dict(site), options, use_token_variable=not options.site)


def _folder_for(source: str) -> Path:

    if not is_url(source):
        return default_folder(Path(source))
    _, _, after_scheme = source.partition("://")
    host, _, _ = after_scheme.partition("/")
    return Path(re.sub(r"[^\w.-]+", "-", host))


def _print_report(options: argparse.Namespace, findings: Findings, catalog: Catalog | None, lines: list[str]) -> None:
    print_note("\n".join(lines))
    if options.json:
        report = {
            "operations": len(catalog.operations) if catalog else 0,
            "sources": findings.sources,
            "disagreements": findings.disagreements,
            "notes": findings.notes,
            "tried": findings.tried,
        }
        write_output(as_json(report))


def _result_lines(findings: Findings, catalog: Catalog) -> Iterator[str]:
    yield from findings.lines(_MAX_LISTED)
    if len(findings.sources) > 1:
        yield f"Merged into {len(catalog.operations)} operations."
    if any(not operation.origin and protocol_of(operation).has_origin for operation in catalog.operations):
        yield "The spec names no server. Pass --base-url to this command or to `call`."


def _tried_lines(findings: Findings) -> Iterator[str]:
    """List the URLs at which no spec was found, grouped by origin and outcome."""
    if not findings.tried:
        yield "Only the page and its scripts were read."
        return
    groups: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for url, outcome in sorted(findings.tried.items()):
        scheme, _, host, *segments = url.split("/")
        groups[f"{scheme}//{host}", outcome].append("/" + "/".join(segments))
    yield "Tried:"
    for (origin, outcome), paths in groups.items():
        yield f"  {origin}, {outcome}: {' '.join(paths)}"


def _crawl_command(options: argparse.Namespace, site: Site) -> str:
    url_without_query, _, _ = site.url.partition("?")
    command = ["har-crawler", "crawl", options.site or url_without_query]
    if options.config:
        command += ["--config", str(options.config)]
    if not options.site:
        command += ["--user", options.user or "NAME"]
    return shlex.join(command)
