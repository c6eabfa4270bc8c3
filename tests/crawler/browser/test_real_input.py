"""The real mouse and keyboard reach the control that they are meant for, and no other."""

from crawler import Site
from crawler.browser.session import gated_browser
from crawler.gate.gate import Gate
from crawler.gate.triggers import Trigger
from tests.support.servers import Office, serve

PAGE = """
<style>#cover {position: fixed; inset: 0}</style>
<form onsubmit="return false"><input id=word oninput="if (!event.isTrusted) this.value = ''">
<button onclick="event.isTrusted && seen.push(word.value)">Save</button></form>
<button onclick="event.isTrusted && seen.push('shy')" onmousemove="if (event.isTrusted) cover.hidden = false">Shy</button>
<button id=cover hidden onmousedown="seen.push('cover')" onclick="seen.push('cover')">Delete</button>
<script>var seen = []</script>"""


async def test_real_input_goes_only_to_its_control(driver):
    async with serve(Office({"/": PAGE}).app) as url:
        site = Site(url=url, driver=driver)
        async with Gate(site) as gate, gated_browser(site, gate) as browser:
            window = await browser.new_window()
            await window.load(url, Trigger())
            locators = {control["label"]: control["locator"] for control in (await window.call("scan", []))["controls"]}
            await window.call("fillForm", locators["Save"], [])
            for label in ("Save", "Shy"):  # another control slides under the mouse as it reaches the second
                await window.call("act", locators[label], "click", [])
                assert await window.call("repeatIgnoredClick", locators[label])
            seen, is_covered = await window.tab.frames()[0]("[seen, !cover.hidden]")
    assert is_covered
    assert [text[:10] for text in seen] == ["examplezqx"]
