"""`har-crawler demo`"""

import argparse
import asyncio
import sys
from pathlib import Path

from pydantic import SecretStr

from crawler.cli.display import live_progress, summary
from crawler.demo.server import PASSWORD, USERNAME, Shop, running
from crawler.run import crawl
from har_to_tools.config.site import Login, Site


async def run_demo(options: argparse.Namespace, interrupt: asyncio.Event) -> int:
    shop = Shop()
    async with running(shop.app()) as url:
        print(f"A demo backoffice is running at {url}", file=sys.stderr)
        if options.serve:
            print(f"Sign in as {USERNAME} with {PASSWORD}. Ctrl-C stops it.", file=sys.stderr)
            await interrupt.wait()
            return 0
        login = Login(username=USERNAME, password=SecretStr(PASSWORD))
        site = Site(url=url, login=login, max_time=90, driver=options.driver or "playwright")
        folder = options.output or Path("out/demo")
        before = shop.snapshot()
        with live_progress(site.max_time) as on_progress:
            result = await crawl(site, folder, resume=False, on_progress=on_progress, interrupt=interrupt)
    for operation in result.catalog.operations if result.catalog else ():
        print(f"  {operation.name:<28}{operation.effect:<9}{operation.target}")
    print(f"\n{summary(result, 'demo')}\n")
    is_unchanged = shop.snapshot() == before
    print(f"The backoffice's own log: {shop.requests} requests arrived, {len(shop.writes)} of them writes.", end=" ")
    print("Its data is unchanged." if is_unchanged else "ITS DATA HAS CHANGED.")
    print(f"Next: har-to-tools list {folder}")
    return 0 if is_unchanged and not shop.writes and result.catalog and not result.failed else 1
