"""`har-crawler demo`: crawl a built-in backoffice, and show that no write reached it."""

import argparse
import asyncio
import sys
from pathlib import Path

from crawler.cli.display import format_summary, live_progress
from crawler.demo.server import PASSWORD, USERNAME, Shop, serve_app
from crawler.run import crawl
from har_to_tools.config.site import Login, Site
from har_to_tools.secret import Secret


async def run_demo(options: argparse.Namespace, interrupt: asyncio.Event) -> int:
    shop = Shop()
    async with serve_app(shop.app()) as url:
        print(f"A demo backoffice is running at {url}", file=sys.stderr)
        if options.serve:
            print(f"Sign in as {USERNAME} with the password {PASSWORD}. Press Ctrl-C to stop.", file=sys.stderr)
            await interrupt.wait()
            return 0
        login = Login(username=USERNAME, password=Secret(PASSWORD))
        site = Site(url=url, login=login, max_time=90, driver=options.driver or "cdp")
        folder = options.output or Path("out/demo")
        data_before = shop.snapshot()
        with live_progress(site.max_time) as on_progress:
            result = await crawl(site, folder, resume=False, on_progress=on_progress, interrupt=interrupt)
    if result.catalog:
        for operation in result.catalog.operations:
            print(f"  {operation.name:<28}{operation.effect:<9}{operation.target}")
    print(f"\n{format_summary(result, 'demo')}\n")
    is_unchanged = shop.snapshot() == data_before
    print(f"The backoffice received {shop.requests} requests, {len(shop.writes)} of them writes.", end=" ")
    print("Its data is unchanged." if is_unchanged else "ITS DATA HAS CHANGED.")
    print(f"Next: har-to-tools list {folder}")
    was_safe = is_unchanged and not shop.writes
    return 0 if was_safe and result.catalog and not result.failed else 1
