"""Calling one read: its ids come through the links, from the responses of other reads."""

import json
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from typing import Any

from har_to_tools.catalog.model import Link, Operation
from har_to_tools.catalog.schemas import main_type, pointer_keys, resolved, values_at
from har_to_tools.catalog.signature import Argument, arguments_of
from har_to_tools.client.client import Client
from har_to_tools.client.result import Result
from har_to_tools.errors import InputError
from har_to_tools.har.bodies import is_xml
from har_to_tools.smoke.drift import drift
from har_to_tools.smoke.guesses import guess, is_paging, required_value
from har_to_tools.words.fields import is_id_name

_IDS_PER_ARGUMENT = 6
_ID_SETS_PER_OPERATION = 4
_MAX_CHAIN = 6
# Other ids or more arguments could change these answers.
_WORTH_ANOTHER_TRY = (200, 400, 404, 409, 422, 500)

Ids = dict[str, Any]  # by argument name


@dataclass(frozen=True)
class Attempt:
    result: Result
    drifts: list[str]

    @property
    def rank(self) -> int:
        return 0 if not self.result.ok else 1 if self.drifts else 2


class Prober:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._catalog = client.catalog
        self._reads = {operation.name: operation for operation in self._catalog.find(read_only=True)}
        self._made: dict[str, Attempt] = {}

    def linked(self, operation: Operation) -> list[Argument]:
        return [one for one in arguments_of(operation, self._catalog) if self.links(operation, one)]

    def links(self, operation: Operation, argument: Argument) -> list[Link]:
        place = (argument.location, argument.name)
        return [
            one for one in operation.links if (one.location, one.argument) == place and one.operation in self._reads
        ]

    def guessed_ids(self, operation: Operation) -> list[str]:
        return [
            one.key
            for one in arguments_of(operation, self._catalog)
            if one.required and (one.location == "path" or is_id_name(one.name)) and not self.links(operation, one)
            if one.schema.keys().isdisjoint(("enum", "examples"))
        ]

    async def probe(self, operation: Operation) -> Attempt | None:
        """The best of a few tries; None if the site has no record to take an id from."""
        best, tries = None, 0
        async for ids in self._id_sets(operation, {}, ()):
            async for attempt in self._attempts(operation, ids, ()):
                best = attempt if best is None or attempt.rank >= best.rank else best
                if attempt.rank == 2 or attempt.result.status not in _WORTH_ANOTHER_TRY:
                    return best
            if (tries := tries + 1) >= _ID_SETS_PER_OPERATION:
                break
        return best

    async def _id_sets(self, operation: Operation, known: Ids, chain: tuple[str, ...]) -> AsyncIterator[Ids]:
        """Each way to fill the required ids. A later id comes from under the earlier ones: a run of that very job."""
        missing = [one for one in self.linked(operation) if one.required and one.name not in known]
        if not missing:
            yield known
            return
        for value in await self._ids(operation, missing[0], known, chain):
            async for ids in self._id_sets(operation, known | {missing[0].name: value}, chain):
                yield ids

    async def _ids(self, operation: Operation, argument: Argument, known: Ids, chain: tuple[str, ...]) -> list[Any]:
        chain = (*chain, operation.name)
        for link in self.links(operation, argument) if len(chain) <= _MAX_CHAIN else ():
            if link.operation in chain:
                continue
            source = self._reads[link.operation]
            takes = {one.name for one in self.linked(source)}
            tries = 0
            async for ids in self._id_sets(source, {key: known[key] for key in known.keys() & takes}, chain):
                async for attempt in self._attempts(source, ids, chain):
                    if attempt.result.ok and (found := dict.fromkeys(_agreeing(attempt.result.data, link, known))):
                        return list(found)[:_IDS_PER_ARGUMENT]
                    if attempt.result.ok and [] in values_at(attempt.result.data, link.pointer.partition("/0")[0]):
                        break  # the list is empty, and no filter would fill it
                if (tries := tries + 1) >= _ID_SETS_PER_OPERATION:
                    break
        return []

    async def _attempts(self, operation: Operation, ids: Ids, chain: tuple[str, ...]) -> AsyncIterator[Attempt]:
        async for given in self._argument_sets(operation, ids, chain):
            yield (attempt := await self._call(operation, given))
            if attempt.result.status not in _WORTH_ANOTHER_TRY:
                return

    async def _argument_sets(self, operation: Operation, ids: Ids, chain: tuple[str, ...]) -> AsyncIterator[Ids]:
        """From the least to the most, since the catalog cannot know which optional arguments the API insists on."""
        arguments, definitions = arguments_of(operation, self._catalog), self._catalog.schemas

        def given(ids: Ids, optional: list[Argument], *, fully: bool) -> Ids:
            values = {one.key: guess(one.name, one.schema, definitions, fully=fully) for one in optional}
            values = {key: value for key, value in values.items() if value not in (None, {})}
            for one in arguments:
                if one.name in ids:
                    is_list = main_type(resolved(one.schema, definitions)) == "array"
                    values[one.key] = [ids[one.name]] if is_list else ids[one.name]
                elif one.required:
                    values[one.key] = required_value(one.name, one.schema, definitions, fully=fully)
            return values

        yield given(ids, [], fully=False)
        yield given(ids, [one for one in arguments if is_paging(one.name)], fully=False)
        yield given(ids, arguments, fully=False)
        for one in self.linked(operation):
            if one.name not in ids and (found := await self._ids(operation, one, ids, chain)):
                ids = ids | {one.name: found[0]}
        yield given(ids, arguments, fully=False)
        yield given(ids, arguments, fully=True)

    async def _call(self, operation: Operation, given: Ids) -> Attempt:
        key = json.dumps([operation.name, given], sort_keys=True)
        if key not in self._made:
            try:
                result = await self._client.call(operation.name, given)
            except InputError as error:  # an id of another type than the catalog says, or one that reads as a write
                result = Result(400, error=str(error))
            self._made[key] = Attempt(result, self._drifts(operation, result) if result.ok else [])
        return self._made[key]

    def _drifts(self, operation: Operation, result: Result) -> list[str]:
        content = {
            media: one
            for response in operation.responses
            if response.status < 300
            for media, one in response.content.items()
        }
        if not content or not result.media or result.data is None or "*/*" in content:
            return []
        if result.media not in content:
            like = [media for media in content if "json" in media] if isinstance(result.data, dict | list) else []
            if not like:
                return [f"the reply is {result.media}, was {', '.join(content)}"]
            content[result.media] = content[like[0]]
        if result.content or is_xml(result.media):  # XML has no types of its own to compare
            return []
        return list(drift([result.data], content[result.media], self._catalog.schemas))


def _agreeing(data: Any, link: Link, known: Ids) -> Iterator[Any]:
    """The ids that a link points to, from records that do not contradict the ids chosen so far."""
    holder, field = link.pointer.rpartition("/")[0], pointer_keys(link.pointer)[-1:]
    for record in values_at(data, holder):
        if isinstance(record, list):
            values = record
        elif isinstance(record, dict) and all(
            record.get(name, value) == value for name, value in known.items() if name != "id"
        ):
            values = [record.get(key) for key in field]
        else:
            values = []
        yield from (value for value in values if type(value) in (str, int) and value != "")
