"""Decide which of the values that never varied are constants, and fold boilerplate out of the arguments."""

import re
from collections.abc import Mapping
from typing import Any, cast

from har_to_tools.catalog.constants import leaves
from har_to_tools.catalog.model import Constant, Operation, SignIn
from har_to_tools.catalog.schemas import pointer_keys
from har_to_tools.har.bodies import is_json
from har_to_tools.har.typed_values import is_typed
from har_to_tools.infer.common_values import Position
from har_to_tools.infer.constants.candidates import VERSION_NUMBER, Candidate, Candidates, shapes_in
from har_to_tools.infer.constants.grids import find_grid, was_searched
from har_to_tools.infer.constants.roles import Role, is_context_name, is_word_like, role_of, tenant_noun
from har_to_tools.infer.constants.tenants import may_act_on_whole
from har_to_tools.infer.occurrences import resource_words
from har_to_tools.infer.paths.routes import Route
from har_to_tools.infer.paths.segments import MISSING_VALUES, PARAMETER
from har_to_tools.infer.response_fields import ResponseFields
from har_to_tools.infer.schemas.shape import Shape
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.dictionary import is_interface_word
from har_to_tools.words.fields import singular_words
from har_to_tools.words.lexicon import is_common_word, is_reserved
from har_to_tools.words.sensitive import foreign_meanings
from har_to_tools.words.spelling import plain_words
from har_to_tools.words.splitting import wordset
from har_to_tools.words.tokens import UUID, contains_token

# How many kinds of record must share a value. A name that says nothing needs more of them.
_MIN_RESOURCES = 2
_MIN_RESOURCES_FOR_ANY_NAME = 3
_MIN_SEARCHED_LENGTH = 4  # scripts are not searched for a shorter text
_SETTINGS = (Role.API_VERSION, Role.AJAX, Role.VERSION, Role.MODE, Role.SETTING)
_IDENTITIES = (Role.TENANT, Role.USER, Role.ID)
_FLAGS = ("true", "1", "on", "yes")
# At a sign-in: the fields that say how to sign in, and those in which the user proves who they are.
_METHOD_WORDS = wordset("type method scope audience resource provider connection")
_PROOF_WORDS = wordset("answer question challenge response captcha code pin factor word phrase security verification")
_CREDENTIAL_WORDS = wordset("key pin code access")
_PASSWORD_LIKE = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[^\s/]{6,}")
_MOMENT = re.compile(r"\d{4}[-/.]\d\d[-/.]\d\d.*|(19|20)\d{6}|1\d{9}(\d{3})?(\.\d+)?")
# A media type that says more than its format does: `application/hal+json`, or one with a parameter such as `version`.
# A browser's own list for a page has some too, but starts with HTML.
_SPECIFIC_MEDIA = re.compile(
    r"(?!text/html|image/).*?(\+json|/vnd\.[^,]*\+|;\s*(?!q=|charset=|boundary=)[\w.-]+=)", re.I
)


def add_constants(
    operations: Mapping[Route, Operation], sign_in: SignIn | None, responses: ResponseFields, vocabulary: Vocabulary
) -> None:
    """Set each operation's constants, and remove the boilerplate from its endpoint's shapes."""
    finder = _Finder(operations, sign_in, responses, vocabulary)
    for route, operation in operations.items():
        operation.constants = finder.constants_of(route)


class _Finder:
    """Weighs the evidence for each candidate, which includes what the other operations sent."""

    def __init__(
        self,
        operations: Mapping[Route, Operation],
        sign_in: SignIn | None,
        responses: ResponseFields,
        vocabulary: Vocabulary,
    ) -> None:
        self._operations = operations
        self._sign_in = sign_in
        self._responses = responses
        self._vocabulary = vocabulary
        self._candidates = Candidates(operations, sign_in, responses)
        self._listed_tenants: dict[tuple[str, str], bool] = {}

    def constants_of(self, route: Route) -> list[Constant]:
        values: dict[tuple[str, str], Any] = {}
        private: set[tuple[str, str]] = set()
        folded: list[Position] = []
        for candidate in self._candidates.by_route[route]:
            repeats_route = self._repeats_route(candidate)
            if not repeats_route and not self._is_constant(candidate):
                continue
            location, name, *inner_keys = candidate.position
            values[location, name] = _nest(values.get((location, name)), inner_keys, candidate.value)
            if not repeats_route and not self._looks_public(candidate):
                private.add((location, name))
            if location == "body" and (repeats_route or candidate.is_in_context):
                folded.append(candidate.position)
        for (location, name), value in find_grid(route.endpoint, self._operations[route], self._responses).items():
            values[location, name] = value
            if not was_searched(route.endpoint, location, name, value):
                folded.append((location, name))
        for name, value in self._candidates.tenants.get(route, {}).items():
            values["path", name] = value
            private.add(("path", name))

        for position in folded:
            for shape in shapes_in(route.endpoint, position[0]):
                _remove_field(shape, position[1:])
        if not values:
            return []
        constants = (Constant(cast(Any, location), name, values[location, name]) for location, name in sorted(values))
        return [constant.as_private(constant.value) if constant.key in private else constant for constant in constants]

    def _is_constant(self, candidate: Candidate) -> bool:
        if candidate.location == "header" and candidate.name in ("accept", "content-type"):
            return _SPECIFIC_MEDIA.match(candidate.value) is not None and "boundary=" not in candidate.value
        # The search for credentials is slow, so it comes last.
        return _may_be_constant(candidate) and self._has_evidence(candidate) and not self._may_be_credential(candidate)

    def _has_evidence(self, candidate: Candidate) -> bool:
        if self._candidates.is_sign_in(candidate.operation) and candidate.location != "header":
            return self._is_sign_in_constant(candidate)
        if candidate.is_in_context:
            return self._is_context_constant(candidate)
        if candidate.role is Role.TENANT:
            return self._is_only_tenant(candidate)
        if candidate.location == "header":
            return self._is_header_constant(candidate)
        if candidate.role is Role.AJAX:
            return candidate.text in _FLAGS
        is_nested = len(candidate.position) > 2
        if isinstance(candidate.value, list) or (
            is_nested and not self._candidates.is_app_wide(candidate, _MIN_RESOURCES)
        ):
            return False
        if candidate.role in _SETTINGS:
            return self._is_setting(candidate)
        return candidate.role in (Role.OTHER, Role.CATEGORY) and self._is_unnamed_setting(candidate)

    def _may_be_credential(self, candidate: Candidate) -> bool:
        text = candidate.text
        if self._may_be_password(candidate) or self._vocabulary.is_credential(text):
            return True
        # Any other random text may be a credential under a name that we do not know.
        names_app = candidate.role is Role.TENANT or _is_client_id(candidate.name)
        return not names_app and contains_token(text) and not (candidate.role is Role.ID and UUID.fullmatch(text))

    def _may_be_password(self, candidate: Candidate) -> bool:
        """Whether a header may hold a credential that is not random, under a name that does not say so."""
        if candidate.location != "header" or candidate.role not in (Role.OTHER, Role.ID):
            return False
        if not _CREDENTIAL_WORDS.isdisjoint(singular_words(candidate.name)[-1:]):
            return True
        return _PASSWORD_LIKE.fullmatch(candidate.text) is not None and not self._vocabulary.is_declared(candidate.text)

    def _is_sign_in_constant(self, candidate: Candidate) -> bool:
        """Whether the app set the field. The user types a name, a password, and perhaps a code or an answer."""
        pointers = (self._sign_in.username, self._sign_in.password) if self._sign_in else ()
        if list(candidate.position[1:]) in map(pointer_keys, pointers):
            return False
        if self._is_known_sign_in_field(candidate):
            return True
        meanings = {*singular_words(candidate.name), *foreign_meanings(candidate.name)}
        # Any other word may be the answer to a security question.
        is_plain_word = is_word_like(candidate.value) and (
            is_common_word(candidate.text) or self._vocabulary.is_declared(candidate.text)
        )
        # In a form, such a field is mostly its button.
        is_from_script = all(map(is_json, candidate.route.endpoint.bodies)) and all(pointers)
        return candidate.role is Role.OTHER and is_plain_word and is_from_script and _PROOF_WORDS.isdisjoint(meanings)

    def _is_known_sign_in_field(self, candidate: Candidate) -> bool:
        """Whether its name or its value shows that the user did not type it."""
        if candidate.role in (*_SETTINGS, Role.TENANT, Role.CATEGORY) or _is_client_id(candidate.name):
            return True
        if isinstance(candidate.value, bool) or not _METHOD_WORDS.isdisjoint(singular_words(candidate.name)[-1:]):
            return True
        return candidate.role is Role.OTHER and (candidate.text in _FLAGS or self._is_in_scripts(candidate))

    def _is_context_constant(self, candidate: Candidate) -> bool:
        """A context also holds the record that the screen shows, so a field must be in nearly every context."""
        if candidate.role is Role.ID or self._candidates.has_varied(candidate):
            return False
        # An object that has a language or a time zone beside them is about the caller.
        fields = self._candidates.by_route[candidate.route]
        has_setting = any(field.is_in_context and field.role in _SETTINGS for field in fields)
        if has_setting and candidate.role in (*_SETTINGS, Role.TENANT, Role.USER):
            return True
        if candidate.operation.effect != "read":  # it may give a default to what is written
            return False
        is_shared = self._candidates.agreement(candidate).resources >= _MIN_RESOURCES
        return is_shared and self._candidates.is_in_most_contexts(candidate)

    def _is_only_tenant(self, candidate: Candidate) -> bool:
        """Whether the whole app works in this tenant, and the operation is not about the tenant itself."""
        noun = tenant_noun(candidate.name)
        if candidate.location == "header":
            return not self._candidates.has_varied(candidate)
        if len(candidate.position) > 2 or (noun in resource_words(candidate.route.endpoint)):
            return False
        if max(self._responses.named(candidate.name).value_counts, default=0) > 1:
            return False
        # A company or a site is just as often a filter, or a field of a record.
        is_plain = noun in ("tenant", "realm", "mandant")
        if not self._candidates.is_app_wide(candidate, 1 if is_plain else _MIN_RESOURCES):
            return False
        if not self._candidates.agreement(candidate).has_read or self._may_be_target(candidate):
            return False
        return not self._is_listed_with_others(candidate.text, noun)

    def _is_listed_with_others(self, tenant: str, noun: str) -> bool:
        """Whether a response about tenants has this one among several."""
        if (tenant, noun) not in self._listed_tenants:
            self._listed_tenants[tenant, noun] = any(
                len(shape.values) > 1 and noun in resource_words(endpoint)
                for endpoint, shape in self._responses.holding(tenant)
            )
        return self._listed_tenants[tenant, noun]

    def _may_be_target(self, candidate: Candidate) -> bool:
        return may_act_on_whole(
            candidate.route, candidate.operation, len(self._candidates.tenants.get(candidate.route, ()))
        )

    def _is_header_constant(self, candidate: Candidate) -> bool:
        """Nobody types a header, but the app may put the current record or a write's data into one."""
        if candidate.role in (Role.API_VERSION, Role.MODE, Role.SETTING) or candidate.name == "prefer":
            return True
        if candidate.role is Role.USER or self._candidates.has_varied(candidate, within_a_route=True):
            return False
        has_read = self._candidates.agreement(candidate).has_read
        if candidate.operation.effect != "read" and candidate.role is Role.ID and not _is_client_id(candidate.name):
            return False
        if has_read and self._candidates.is_app_wide(candidate, _MIN_RESOURCES):
            return True
        if candidate.role is Role.VERSION:
            return candidate.operation.effect == "read" and not self._candidates.names_a_record(candidate.route)
        if candidate.role is Role.ID or not is_word_like(candidate.value):
            return False
        is_repeated = has_read and self._candidates.agreement(candidate).resources >= _MIN_RESOURCES
        has_evidence = (
            candidate.operation.effect == "read" or is_repeated or self._vocabulary.is_declared(candidate.text)
        )
        return has_evidence and not self._responses.holding(candidate.text)

    def _is_setting(self, candidate: Candidate) -> bool:
        """Whether a parameter or field with the name of a setting is one, and not a record's field or a filter."""
        role, operation, agreement = candidate.role, candidate.operation, self._candidates.agreement(candidate)
        if role is Role.API_VERSION:  # a record, such as a webhook, may have one of its own
            fields = self._responses.named(candidate.name)
            if candidate.location != "body" or not fields or agreement.has_read:
                return True
            return fields.value_counts == {1} and fields.values == {candidate.value}
        if role is Role.MODE and agreement.has_sign_in:
            return True
        reads = operation.effect == "read"
        is_written = not reads and candidate.location == "body"
        if self._candidates.is_record_field(candidate, anywhere=is_written):
            return False
        if agreement.resources >= _MIN_RESOURCES and agreement.has_read and not self._candidates.has_varied(candidate):
            return True
        if role is Role.VERSION and _MOMENT.fullmatch(candidate.text):  # records are numbered, and APIs are dated
            return VERSION_NUMBER.fullmatch(candidate.text) is not None
        if role is Role.VERSION:
            has_form = VERSION_NUMBER.fullmatch(candidate.text) or (
                candidate.text.isdigit() and len(candidate.text) <= 2
            )
            return bool(has_form) and not is_written and not self._candidates.names_a_record(candidate.route)
        if not is_word_like(candidate.value) or candidate.text in self._vocabulary.recorded.ids:
            return False
        # A write's own mode is a choice, such as cash or card, and merge or replace.
        return reads or (role is Role.SETTING and not is_written)

    def _is_unnamed_setting(self, candidate: Candidate) -> bool:
        """Whether other evidence makes up for a name that says nothing."""
        text = candidate.text
        if not is_word_like(candidate.value) or text in ("true", "false"):  # a flag is usually a filter
            return False
        if candidate.operation.destructive or self._may_be_target(candidate):
            return False
        if self._candidates.is_record_field(candidate, anywhere=True):
            return False
        formats = (re.split("[/+]", media)[-1] for _, media in candidate.route.endpoint.responses)
        if candidate.location == "query" and text.lower() in formats:
            return True  # it asks for the format that came back, as `wt=json` does
        if candidate.role is Role.CATEGORY or self._responses.named(text):  # a filter, or a field to sort by
            return False
        agreement = self._candidates.agreement(candidate)
        if self._candidates.is_app_wide(candidate, _MIN_RESOURCES_FOR_ANY_NAME):
            # A filter that the user set for the whole app looks the same. Its value is not the app's own word.
            is_filter = is_reserved(text) or self._candidates.is_resource(candidate.name)
            is_own_word = self._vocabulary.is_declared(text) or len(text) < _MIN_SEARCHED_LENGTH
            has_evidence = (
                agreement.has_read and not is_filter and (is_own_word or not self._vocabulary.files.has_scripts)
            )
        else:
            is_repeated = _has_differing_samples(candidate) or agreement.routes > 1
            has_evidence = candidate.operation.effect == "read" and is_repeated and self._is_in_scripts(candidate)
        return has_evidence and not self._responses.holding(text)

    def _repeats_route(self, candidate: Candidate) -> bool:
        """Whether a field only names the operation again, as `model` does in `POST /call/res.partner/read`."""
        if candidate.location != "body" or len(candidate.position) > 2 or candidate.role is not Role.OTHER:
            return False
        segments = candidate.route.segments[-2:]
        if PARAMETER in segments or candidate.value not in (*segments, candidate.route.endpoint.call.name or None):
            return False
        return not self._candidates.is_record_field(candidate, anywhere=True)

    def _is_in_scripts(self, candidate: Candidate) -> bool:
        return is_word_like(candidate.value) and self._vocabulary.files.assigns(candidate.name, candidate.value)

    def _looks_public(self, candidate: Candidate) -> bool:
        """Whether it is a word of the API. `privacy` has the last word on those that seem to be."""
        if isinstance(candidate.value, bool):
            return True
        is_sign_in_field = self._candidates.is_sign_in(candidate.operation) and candidate.location != "header"
        if is_sign_in_field and not self._is_known_sign_in_field(candidate):
            return False
        if candidate.role in _IDENTITIES and _METHOD_WORDS.isdisjoint(singular_words(candidate.name)[-1:]):
            return False
        if candidate.name in ("accept", "content-type") or candidate.role in (Role.API_VERSION, Role.VERSION):
            return True
        for _, value in leaves(candidate.value):
            is_small = isinstance(value, bool) or (len(str(value)) <= 2 and candidate.role in _SETTINGS)
            is_text = isinstance(value, str) and (
                is_word_like(value) or value in _FLAGS or VERSION_NUMBER.fullmatch(value)
            )
            if not is_small and not (is_text and self._has_only_known_words(value, candidate.role)):
                return False
        return True

    def _has_only_known_words(self, text: str, role: Role) -> bool:
        if text in _FLAGS or self._vocabulary.is_declared(text):
            return True
        is_short_code = role in _SETTINGS and len(text) <= len("en-US")
        # Under a name that says nothing, ordinary words may still be the name of a shop or a person.
        if role is Role.OTHER and (text.istitle() or self._responses.holding(text)):
            return False
        return is_short_code or all(word.isdigit() or is_interface_word(word) for word in plain_words(text))


def _may_be_constant(candidate: Candidate) -> bool:
    """Whether it is none of these: a secret's field, a search or a page, a date, or something that was typed."""
    roles, text = list(map(role_of, candidate.position[1:])), candidate.text
    if Role.SECRET in roles or Role.CHOICE in roles or candidate.value in ("", [], *MISSING_VALUES):
        return False
    values = candidate.value if isinstance(candidate.value, list) else [candidate.value]
    if not "".join((*candidate.position, *map(str, values))).isprintable():
        return False
    if is_typed(text, is_held=False) or "\ufffd" in text:
        return False
    return not _MOMENT.fullmatch(text) or candidate.role in (Role.API_VERSION, Role.VERSION, Role.TENANT)


def _is_client_id(name: str) -> bool:
    return singular_words(name) in (("client", "id"), ("x", "client", "id"), ("app", "id"), ("x", "app", "id"))


def _has_differing_samples(candidate: Candidate) -> bool:
    """Whether the value stayed the same while something else in the request changed."""
    return candidate.route.endpoint.query.count > 1


def _nest(known: Any, keys: list[str], value: Any) -> Any:
    """Put the value under the keys, in an object that may hold others already."""
    if not keys:
        return value
    known = known or {}
    return known | {keys[0]: _nest(known.get(keys[0]), keys[1:], value)}


def _remove_field(shape: Shape, keys: Position) -> None:
    """Remove a nested field, and the context that it leaves empty."""
    record = shape.record
    if not record or keys[0] not in record.properties:
        return
    child = record.properties[keys[0]]
    if keys[1:]:
        _remove_field(child, keys[1:])
    is_empty = child.record and not child.record.properties and not child.record.entries
    if not keys[1:] or (is_empty and is_context_name(keys[0])):
        del record.properties[keys[0]]
