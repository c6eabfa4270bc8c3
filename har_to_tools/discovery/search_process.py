"""Runs the search of a site in a child process, since reading scripts would stall an event loop for many seconds.

The child has no connection of its own: it asks the parent for each request. They exchange pickles over the child's
standard input and output. The child ends as soon as that input closes, so it cannot outlive its parent.
"""

import asyncio
import os
import pickle
import sys
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from traceback import format_exc
from typing import Any, NamedTuple

import msgspec

from har_to_tools.catalog.model import Catalog
from har_to_tools.config.site import Site
from har_to_tools.discovery.client import DiscoveryClient
from har_to_tools.discovery.search import SiteSearch
from har_to_tools.errors import InputError, SiteError
from har_to_tools.har.request import Request
from har_to_tools.http.client import HttpResponse
from har_to_tools.javascript.cache import ScriptCache
from har_to_tools.merge.findings import Findings
from har_to_tools.privacy.masking import Masker
from har_to_tools.safety.verdict import Cause
from har_to_tools.stopping import cancel_and_wait

_LENGTH_BYTES = 8


class Seen(NamedTuple):
    """What a crawl has seen of a site so far."""

    site: Site
    calls: list[tuple[str, str]]  # origin and path
    scripts: list[str]
    credentials: dict[str, dict[str, str]]  # headers, by origin
    masker: Masker
    folder: Path  # has the cache of scripts


class Outcome(NamedTuple):
    """All that the search has found so far, and why its last round ended early, if it did."""

    findings: Findings
    problem: str = ""
    traceback: str = ""  # of an internal error

    def __reduce__(self) -> tuple[Any, ...]:
        # The vocabulary is still empty, and has caches that cannot be pickled.
        fields = {name: value for name, value in vars(self.findings).items() if name != "vocabulary"}
        # Catalogs go as JSON: msgspec knows a default by its identity, which a pickle loses.
        catalogs = msgspec.json.encode({name: fields.pop(name) for name in ("specs", "bundles")})
        return _rebuild_outcome, (fields, catalogs, self.problem, self.traceback)


def _rebuild_outcome(fields: dict[str, Any], catalogs: bytes, *problem: str) -> Outcome:
    fields.update(msgspec.json.decode(catalogs, type=dict[str, list[Catalog]]))
    return Outcome(Findings(**fields), *problem)


class Question(NamedTuple):
    """A request that the child wants to have sent."""

    number: int
    request: Request
    is_asset: bool
    cause: Cause


def _pack(message: object) -> bytes:
    data = pickle.dumps(message)
    return len(data).to_bytes(_LENGTH_BYTES) + data


class SearchProcess:
    """The parent's side. `send` decides on each of the child's requests, and sends it."""

    def __init__(self, send: Callable[[Question], Awaitable[HttpResponse]]) -> None:
        self._send = send
        self._process: asyncio.subprocess.Process | None = None

    async def search(self, seen: Seen) -> Outcome:
        """Run one round of the search. The child remembers earlier rounds. Raises `EOFError` if it is lost."""
        self._process = self._process or await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", __name__),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,  # Ctrl-C is for the parent to handle
        )
        to_child, from_child = self._process.stdin, self._process.stdout
        assert to_child
        assert from_child

        async def answer(question: Question) -> None:
            try:
                result: HttpResponse | Exception = await self._send(question)
            except Exception as error:  # the search handles it, as if it had sent the request itself
                result = error
            to_child.write(_pack((question.number, result)))

        to_child.write(_pack(seen))
        answers: list[asyncio.Task[None]] = []
        try:
            while True:
                length = int.from_bytes(await from_child.readexactly(_LENGTH_BYTES))
                message = pickle.loads(await from_child.readexactly(length))
                if isinstance(message, Outcome):
                    return message
                answers.append(asyncio.create_task(answer(message)))
        finally:
            await cancel_and_wait(*answers)

    async def close(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                self._process.kill()
            await self._process.communicate()


class _ChildClient(DiscoveryClient):
    """A client whose requests the parent sends."""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self.answers: dict[int, asyncio.Future[HttpResponse | Exception]] = {}
        self._numbers = count()

    async def send(self, request: Request, *, is_asset: bool = False, cause: Cause = Cause.NAVIGATION) -> HttpResponse:
        number = next(self._numbers)
        self.answers[number] = asyncio.get_running_loop().create_future()
        _tell_parent(Question(number, request, is_asset, cause))
        result = await self.answers[number]
        if isinstance(result, Exception):
            raise result
        return result


def _tell_parent(message: Question | Outcome) -> None:
    sys.stdout.buffer.write(_pack(message))
    sys.stdout.buffer.flush()


def _listen(loop: asyncio.AbstractEventLoop, receive: Callable[[Any], None]) -> None:
    """Pass on the parent's messages, and end the process when there are no more."""
    try:
        while length := int.from_bytes(sys.stdin.buffer.read(_LENGTH_BYTES)):
            loop.call_soon_threadsafe(receive, pickle.loads(sys.stdin.buffer.read(length)))
    finally:
        os._exit(0)


async def _serve() -> None:
    """The child's side: a round of the search for each `Seen` that the parent sends."""
    loop, rounds = asyncio.get_running_loop(), asyncio.Queue[Seen]()

    def receive(message: Any) -> None:
        if isinstance(message, Seen):
            rounds.put_nowait(message)
        elif not (answer := client.answers.pop(message[0])).cancelled():
            answer.set_result(message[1])

    threading.Thread(target=_listen, args=(loop, receive), daemon=True).start()
    seen = await rounds.get()
    client, findings = _ChildClient(seen.site), Findings()
    cache = ScriptCache(seen.folder)
    search = SiteSearch(client, findings, cache=cache)
    while True:
        client.app_headers, client.mask = seen.credentials, seen.masker.mask_text
        outcome = Outcome(findings)
        try:
            await search.follow_crawl(seen.calls, seen.scripts)
        except (InputError, SiteError) as error:
            outcome = Outcome(findings, str(error).rstrip("."))
        except Exception as error:  # a bug in reading some site's code must not lose what was found
            outcome = Outcome(findings, f"an internal error ({type(error).__name__})", format_exc())
        cache.save()
        _tell_parent(outcome)
        seen = await rounds.get()


if __name__ == "__main__":
    # Imported under its own name, so that the pickles name classes that the parent has.
    from har_to_tools.discovery import search_process

    asyncio.run(search_process._serve())
