"""Decide whether a crawl may call an operation that only a script names.

Nobody clicked anything, so there is no label and no page to go by. This is asked in addition to the gate's policy,
about the path's template, and lets less through: each of its names must be shown to be a noun or a read.
"""

import json
from collections.abc import Iterable
from typing import Any

from har_to_tools.catalog.model import PATH_PARAMETER, Operation
from har_to_tools.har.bodies import JSON
from har_to_tools.har.request import Request
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.safety.classify import classify
from har_to_tools.safety.names import NameKind, classify_name, translate_name
from har_to_tools.safety.urls import ID_SEGMENT, is_lookup, route_segments, with_segments, without_lookup_fields
from har_to_tools.safety.verdict import Cause
from har_to_tools.words.fields import GENERIC_IDS, is_id_name, singular_words
from har_to_tools.words.sensitive import is_secret_name
from har_to_tools.words.sign_in import has_sign_in_word, signs_in_or_out
from har_to_tools.words.splitting import looks_like_identifier, split_words, wordset

# Asking for one of these takes it from a queue, or has one made and sent.
_HANDED_OUT = wordset("next code codes")


def may_be_command(value: str) -> bool:
    """Whether a server might take this value for a verb, if it is put where an id is expected."""
    return not looks_like_identifier(value) and classify_name(value).kind >= NameKind.FORM


def may_attach(operation: Operation, argument: str) -> bool:
    """Whether a call that needs this argument may add to a record's list, as `/users/5/roles?roleId=3` does.

    To show the list, a server would not need to be told one of its members.
    """
    owner, _, collection = operation.path.rstrip("/").rpartition("/")
    member = tuple(word for word in singular_words(argument) if word not in GENERIC_IDS)
    return owner.endswith("}") and is_id_name(argument) and member == singular_words(collection)


class ReadEvidence:
    """What the app's own reads and its scripts show about the names in its API."""

    def __init__(self) -> None:
        self._sections: set[str] = set()  # the names under which the app has read
        self._post_verbs: set[str] = set()  # the verbs by which it has read with a POST
        self._lookup_fields: set[str] = set()  # by which it has looked a record up, as in `/users/name/jo`
        self._view_arguments: dict[str, dict[str, Any]] = {}  # of the views that it has read with a POST, by name
        self._routes: set[tuple[str, tuple[str, ...]]] = set()  # the method and the segments of each script's call

    def note_read(self, request: Request) -> None:
        """Note a request that the app sent, that passed as a read, and that returned data."""
        segments = route_segments(request)
        self._sections.update(segments[:-1])
        if request.method == "GET":
            self._lookup_fields.update(segments[index] for index in range(len(segments)) if is_lookup(segments, index))
        if request.method == "POST" and segments:
            self._post_verbs.add(classify_name(segments[-1]).word)
            if _is_view_of_collection(segments) and isinstance(request.value, dict):
                plain = {name: value for name, value in request.value.items() if isinstance(value, str | int | float)}
                self._view_arguments[segments[-1]] = plain

    def arguments_of_twin(self, operation: Operation) -> dict[str, Any]:
        """For `POST /orders/history`, the plain arguments with which the app has read `POST /users/history`."""
        segments = route_segments(_sample(operation))
        is_view = operation.method == "POST" and _is_view_of_collection(segments)
        return self._view_arguments.get(segments[-1], {}) if is_view else {}

    def note_scripts(self, operations: Iterable[Operation]) -> None:
        self._routes = {(operation.method, tuple(route_segments(_sample(operation)))) for operation in operations}

    def shows_a_read(self, operation: Operation) -> bool:
        """Whether there is enough evidence that the operation only reads."""
        if operation.effect == "write" or operation.method not in ("GET", "POST"):
            return False
        if not protocol_of(operation).is_named_by_path:  # its protocol grades the call, once that is encoded
            call = operation.binding.call
            return operation.effect == "read" and bool(call) and not _hands_something_out(call)
        twin_arguments = self.arguments_of_twin(operation)
        request = _sample(operation, twin_arguments)
        if operation.method == "GET":
            request = with_segments(request, without_lookup_fields(request.segments, self._lookup_fields))
        has_precedent = bool(twin_arguments) or request.segments != _sample(operation).segments
        if operation.effect != "read" and not has_precedent:
            return False
        segments = route_segments(request)
        names = [segment for segment in segments if segment != ID_SEGMENT]
        if not names or not classify(request).permits(Cause.GUESS) or not all(map(self._is_harmless, names)):
            return False
        if operation.method == "POST":
            return self._selects(segments)
        # `/customer/5` shows a record, but `/cleanup/5` acts on one. A record can also be changed at its address.
        if segments[-1] == ID_SEGMENT and classify_name(names[-1]).kind > NameKind.COLLECTION:
            can_be_changed = any((method, tuple(segments)) in self._routes for method in ("PUT", "PATCH", "DELETE"))
            return can_be_changed or names[-1] in self._sections
        return True

    def _is_harmless(self, name: str) -> bool:
        kind = classify_name(name).kind
        if kind >= NameKind.FORM:
            return False
        return name in self._sections or (kind <= NameKind.NOUN and not _hands_something_out(name))

    def _selects(self, segments: list[str]) -> bool:
        """Whether a POST selects. `POST /filter` may add a filter, and a POST that "gets" may claim what it gets."""
        if any(route[: len(segments) + 1] == (*segments, ID_SEGMENT) for _, route in self._routes):
            return False
        kind, verb = classify_name(segments[-1])
        if verb in self._post_verbs:
            return True
        is_on_collection = len(segments) > 1 and classify_name(segments[-2]).kind is NameKind.COLLECTION
        says_select = (kind is NameKind.READ and verb not in ("get", "retrieve")) or verb == "count"
        return is_on_collection and says_select and split_words(segments[-1]) == (verb,)


def _is_view_of_collection(segments: list[str]) -> bool:
    return [classify_name(name).kind for name in segments[-2:]] == [NameKind.COLLECTION, NameKind.VIEW]


def _sample(operation: Operation, arguments: dict[str, Any] | None = None) -> Request:
    url = f"http://-{PATH_PARAMETER.sub(ID_SEGMENT, operation.path)}"
    body = json.dumps(arguments or {}) if operation.method == "POST" else None
    return Request(operation.method, url, {"content-type": JSON}, body)


def _hands_something_out(name: str) -> bool:
    """Whether a read of this name may use something up, or issue or end a credential."""
    words = [*split_words(name), *(term for terms in translate_name(name) for term in terms)]
    return not _HANDED_OUT.isdisjoint(words) or is_secret_name(name) or has_sign_in_word(words) or signs_in_or_out(name)
