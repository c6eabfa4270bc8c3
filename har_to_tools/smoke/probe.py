"""Calling one read with working arguments. Its ids come from the responses of other reads, by way of its links."""

import json
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

from har_to_tools.catalog.kin import operation_without_kin, without_kin
from har_to_tools.catalog.model import Link, Operation
from har_to_tools.catalog.schemas import main_type, pointer_keys, resolve_reference, values_at
from har_to_tools.catalog.signature import Argument, arguments_of
from har_to_tools.client.client import Client
from har_to_tools.client.result import Result
from har_to_tools.errors import InputError
from har_to_tools.har.bodies import is_xml
from har_to_tools.smoke.drift import find_drift
from har_to_tools.smoke.guesses import guess_required_value, guess_value, is_paging
from har_to_tools.smoke.hidden_errors import find_hidden_error
from har_to_tools.smoke.recorded import RecordedArguments
from har_to_tools.words.fields import is_id_name, singular_words
from har_to_tools.words.splitting import wordset

_MAX_IDS_PER_ARGUMENT = 6
_MAX_ID_SETS_PER_OPERATION = 4
_MAX_CHAIN_LENGTH = 6
# After one of these statuses, other ids or more arguments may give a better result.
_RETRY_STATUSES = (200, 400, 404, 409, 422, 500)
_EXPANSION_WORDS = wordset("field expand embed include populate depth")

_Ids = dict[str, Any]  # by argument name
_CallArguments = dict[str, Any]  # by argument key
_Chain = tuple[str, ...]  # the operations that are waiting for an id; it prevents cycles


class _Quality(IntEnum):
    FAILED = 0
    DRIFTED = 1
    MATCHES_SCHEMA = 2


@dataclass(frozen=True)
class CallAttempt:
    """The result of one call, and how its response differs from the schema."""

    result: Result
    drifts: list[str]

    @property
    def quality(self) -> _Quality:
        if not self.result.ok:
            return _Quality.FAILED
        return _Quality.DRIFTED if self.drifts else _Quality.MATCHES_SCHEMA


class ReadProber:
    """Calls reads and finds the ids that they need. It never makes the same call twice."""

    def __init__(self, client: Client, recorded: RecordedArguments) -> None:
        self._recorded = recorded
        self._client = client
        self._catalog = client.catalog
        self._known_types = without_kin(client.catalog).schemas
        self._reads = {operation.name: operation for operation in self._catalog.find(read_only=True)}
        self._cache: dict[str, CallAttempt] = {}

    def links_for(self, operation: Operation, argument: Argument) -> list[Link]:
        """Return the links by which a read supplies this argument."""
        return [
            link
            for link in operation.links
            if link.location == argument.location and link.argument == argument.name and link.operation in self._reads
        ]

    def required_linked_arguments(self, operation: Operation) -> list[Argument]:
        return [argument for argument in self._linked_arguments(operation) if argument.required or argument.is_expected]

    def _linked_arguments(self, operation: Operation) -> list[Argument]:
        return [argument for argument in arguments_of(operation, self._catalog) if self.links_for(operation, argument)]

    def only_failed_when_recorded(self, operation: Operation) -> bool:
        return self._recorded.get(operation.name) == []

    def guessed_ids(self, operation: Operation) -> list[str]:
        """Return the keys of the required ids that have no link, enum, example or recorded value."""
        if self._recorded.get(operation.name):
            return []
        keys = []
        for argument in arguments_of(operation, self._catalog):
            is_id = argument.location == "path" or is_id_name(argument.name)
            has_values = "enum" in argument.schema or "examples" in argument.schema
            if argument.required and is_id and not has_values and not self.links_for(operation, argument):
                keys.append(argument.key)
        return keys

    async def probe(self, operation: Operation) -> CallAttempt | None:
        """Return the best of a few attempts, or None if the site has no record to take an id from."""
        best = None
        is_recorded = bool(self._recorded.get(operation.name))  # then its error says more than that of a guess
        for arguments in self._recorded.get(operation.name, ()):
            attempt = await self._call(operation, arguments)
            if best is None or attempt.quality > best.quality:
                best = attempt
            if attempt.quality is _Quality.MATCHES_SCHEMA or attempt.result.status not in _RETRY_STATUSES:
                return best
        id_sets_tried = 0
        async for ids in self._id_sets(operation, {}, ()):
            async for attempt in self._attempts(operation, ids, ()):
                if (
                    best is None
                    or attempt.quality > best.quality
                    or (attempt.quality == best.quality and not is_recorded)
                ):
                    best = attempt
                if attempt.quality is _Quality.MATCHES_SCHEMA or attempt.result.status not in _RETRY_STATUSES:
                    return best
            id_sets_tried += 1
            if id_sets_tried >= _MAX_ID_SETS_PER_OPERATION:
                break
        return best

    async def _id_sets(self, operation: Operation, chosen: _Ids, chain: _Chain) -> AsyncIterator[_Ids]:
        """Yield each way to fill the required ids.

        Each id is looked up with the ids chosen before it, so that a run's id belongs to the job that was chosen.
        """
        missing = [argument for argument in self.required_linked_arguments(operation) if argument.name not in chosen]
        if not missing:
            yield chosen
            return
        argument = missing[0]
        for value in await self._find_ids(operation, argument, chosen, chain):
            async for ids in self._id_sets(operation, chosen | {argument.name: value}, chain):
                yield ids

    async def _find_ids(self, operation: Operation, argument: Argument, chosen: _Ids, chain: _Chain) -> list[Any]:
        """Return a few values for the argument, from the first of its links that gives any."""
        chain = (*chain, operation.name)
        if len(chain) > _MAX_CHAIN_LENGTH:
            return []
        for link in self.links_for(operation, argument):
            if link.operation not in chain and (values := await self._follow_link(link, chosen, chain)):
                return values[:_MAX_IDS_PER_ARGUMENT]
        return []

    async def _follow_link(self, link: Link, chosen: _Ids, chain: _Chain) -> list[Any]:
        """Call the read that the link names, and return the distinct ids in its response."""
        source = self._reads[link.operation]
        source_names = {argument.name for argument in self._linked_arguments(source)}
        source_ids = {name: value for name, value in chosen.items() if name in source_names}
        list_pointer, _, _ = link.pointer.partition("/0")
        id_sets_tried = 0
        async for ids in self._id_sets(source, source_ids, chain):
            async for attempt in self._attempts(source, ids, chain):
                if not attempt.result.ok:
                    continue
                if values := list(dict.fromkeys(_extract_ids(attempt.result.data, link, chosen))):
                    return values
                if [] in values_at(attempt.result.data, list_pointer):
                    break  # the list is empty, and more filters would not fill it
            id_sets_tried += 1
            if id_sets_tried >= _MAX_ID_SETS_PER_OPERATION:
                break
        return []

    async def _attempts(self, operation: Operation, ids: _Ids, chain: _Chain) -> AsyncIterator[CallAttempt]:
        async for arguments in self._argument_sets(operation, ids, chain):
            attempt = await self._call(operation, arguments)
            yield attempt
            if attempt.result.status not in _RETRY_STATUSES:
                return

    async def _argument_sets(self, operation: Operation, ids: _Ids, chain: _Chain) -> AsyncIterator[_CallArguments]:
        """Yield sets of arguments, smallest first. The API may need arguments that the catalog calls optional."""
        arguments = arguments_of(operation, self._catalog)
        paging_arguments = [argument for argument in arguments if is_paging(argument.name)]
        if chain and not ids:  # it is called for the ids in its response
            for recorded in self._recorded.get(operation.name, ()):
                yield recorded
        yield self._build_arguments(arguments, ids, optional=[])
        yield self._build_arguments(arguments, ids, optional=paging_arguments)
        yield self._build_arguments(arguments, ids, optional=arguments)
        for argument in self._linked_arguments(operation):
            if argument.name not in ids and (values := await self._find_ids(operation, argument, ids, chain)):
                ids = ids | {argument.name: values[0]}
        yield self._build_arguments(arguments, ids, optional=arguments)
        yield self._build_arguments(arguments, ids, optional=arguments, fill_optional=True)

    def _build_arguments(
        self, arguments: list[Argument], ids: _Ids, *, optional: list[Argument], fill_optional: bool = False
    ) -> _CallArguments:
        """Fill in the ids, and guess values for the required arguments and for those in `optional`."""
        definitions = self._catalog.schemas
        values = {}
        for argument in optional:
            value = guess_value(argument.name, argument.schema, definitions, fill_optional=fill_optional)
            if value not in (None, {}):
                values[argument.key] = value
        for argument in arguments:
            if argument.name in ids:
                is_list = main_type(resolve_reference(argument.schema, definitions)) == "array"
                values[argument.key] = [ids[argument.name]] if is_list else ids[argument.name]
            elif argument.required or argument.is_expected:
                values[argument.key] = guess_required_value(
                    argument.name, argument.schema, definitions, fill_optional=fill_optional
                )
        return values

    async def _call(self, operation: Operation, arguments: _CallArguments) -> CallAttempt:
        key = json.dumps([operation.name, arguments], sort_keys=True, default=str)
        if key not in self._cache:
            operation = operation_without_kin(operation)  # a response that differs from a guess has not drifted
            try:
                result = await self._client.call(operation.name, arguments)
            except InputError as error:  # an id has the wrong type, or makes the call look like a write
                result = Result(400, error=str(error))
            if result.ok and (message := find_hidden_error(operation, result)):
                result = replace(result, error=message)
            self._cache[key] = CallAttempt(result, self._find_drifts(operation, arguments, result) if result.ok else [])
        return self._cache[key]

    def _find_drifts(self, operation: Operation, arguments: _CallArguments, result: Result) -> list[str]:
        schemas = {}  # by media type
        for response in operation.responses:
            if response.status < 300:
                schemas.update(response.content)
        if not schemas or not result.media or result.data is None or "*/*" in schemas:
            return []
        json_types = [media_type for media_type in schemas if "json" in media_type]
        if result.media in schemas:
            schema = schemas[result.media]
        elif json_types and isinstance(result.data, dict | list):
            schema = schemas[json_types[0]]
        else:
            return [f"the response is {result.media}, was {', '.join(schemas)}"]
        if result.content or is_xml(result.media):  # files and XML have no types to compare
            return []
        # The app chose which related records to expand, and only its own arguments give the recorded shape.
        names = (argument.name for argument in arguments_of(operation, self._catalog))
        can_expand = any(not _EXPANSION_WORDS.isdisjoint(singular_words(name)) for name in names)
        allows_ids = can_expand and arguments not in self._recorded.get(operation.name, ())
        return list(find_drift([result.data], schema, self._known_types, allows_ids=allows_ids))


def _extract_ids(data: Any, link: Link, chosen: _Ids) -> Iterator[Any]:
    """Yield the ids that the link points to, from the records that agree with the ids chosen so far."""
    parent_pointer, _, _ = link.pointer.rpartition("/")
    keys = pointer_keys(link.pointer)
    for parent in values_at(data, parent_pointer):
        if isinstance(parent, list):
            values = parent
        elif isinstance(parent, dict) and keys and _agrees_with(parent, chosen):
            values = [parent.get(keys[-1])]
        else:
            continue
        yield from (value for value in values if type(value) in (str, int) and value != "")


def _agrees_with(record: dict[str, Any], chosen: _Ids) -> bool:
    """Whether no field of the record contradicts a chosen id. The record's own `id` is not compared."""
    return all(record.get(name, value) == value for name, value in chosen.items() if name != "id")
