"""The site that the command line of `har-crawler` selects."""

import argparse
from pathlib import Path
from typing import NamedTuple

from crawler.run import default_folder
from har_to_tools.config.command_line import DEFAULT_CONFIG, build_site
from har_to_tools.config.load import Config, load_config
from har_to_tools.config.site import Site
from har_to_tools.errors import InputError


class CrawlTarget(NamedTuple):
    """The site that a command works on, and its output folder."""

    site: Site
    folder: Path
    config: Config | None  # only for a site from sites.toml in its usual folder: its runs are stored


def resolve_target(options: argparse.Namespace) -> CrawlTarget:
    """Find the site that the command line names, and apply the flags to its settings."""
    is_url = "://" in options.site
    if is_url and not options.config:
        site = build_site({"url": options.site}, options)
        return CrawlTarget(site, options.output or default_folder(site), None)

    if not options.config and not DEFAULT_CONFIG.exists():
        raise InputError(
            f"'{options.site}' is not a URL, and there is no {DEFAULT_CONFIG}. "
            "A URL must start with https:// or http://."
        )
    config = load_config(options.config or DEFAULT_CONFIG)
    name = config.name_for(options.site) if is_url else options.site
    site = build_site(dict(config.site(name)), options)
    return CrawlTarget(site, options.output or config.output / name, None if options.output else config)
