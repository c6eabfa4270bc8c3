"""Remove the site's data from a catalog, whether it is new or was stored by an earlier run.

Every part of a catalog that can hold recorded text is handled here. What a spec declares is left unchanged.
"""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from itertools import chain
from typing import Any, NamedTuple
from urllib.parse import unquote

from msgspec.structs import replace

from har_to_tools.catalog.aliases import claim_unique_name, romanise
from har_to_tools.catalog.constants import renamed_path_constants
from har_to_tools.catalog.model import (
    PATH_PARAMETER,
    REF_PREFIX,
    Catalog,
    Operation,
    Parameter,
    Schema,
    SecurityScheme,
    SignIn,
    StepId,
    renamed_steps,
)
from har_to_tools.catalog.schemas import INFERRED, is_from_spec, map_children, referenced_name, types_used
from har_to_tools.privacy.constants import scrub_constants
from har_to_tools.privacy.keys import find_data_keys
from har_to_tools.privacy.message_names import scrub_message
from har_to_tools.privacy.removal import FieldRemover
from har_to_tools.privacy.sign_in import scrub_login_form, scrub_token_source
from har_to_tools.privacy.vocabulary import Vocabulary, redact_parts
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.words.caching import name_cache
from har_to_tools.words.dictionary import is_interface_word, is_word
from har_to_tools.words.lexicon import is_api_prefix, is_reserved
from har_to_tools.words.spelling import plain_words
from har_to_tools.words.splitting import plural, singular, split_words
from har_to_tools.words.tokens import contains_token

_PLACEHOLDER = "hidden"
_VENDOR_MEDIA = "vnd."
_MIN_DOTS_IN_PERSONAL_COOKIE = 3
_TYPE_KEYWORDS = frozenset(("type", "format"))  # these hold no recorded text
_IDENTIFIER = re.compile(r"[_A-Za-z]\w*", re.A)
_DIGEST_WORD = re.compile(r"[a-f]{1,8}|[0-9]+")  # a part of the digest that makes an operation's name unique
_PATH_SEPARATOR = re.compile(r"(/?[?&](?:[\w.-]+=)?/?|/)")  # a route may go on in the query: `?route=sale/order`
_WITH_SUFFIX = re.compile(r"(.+?)(\.(?:json|xml|csv|pdf|do|php|aspx?|jsp|action)|:[a-z][A-Za-z]+)?")


class ScrubResult(NamedTuple):
    """A catalog without the site's data, and what had to change."""

    catalog: Catalog  # equal to the original, if that had no data
    names: dict[str, str]  # the new name of each operation, by its old name
    hidden_words: set[str]


class _NamedScheme(NamedTuple):
    name: str
    scheme: SecurityScheme


def scrub_catalog(catalog: Catalog, vocabulary: Vocabulary) -> ScrubResult:
    """Return a copy of the catalog without the site's data."""
    return _Scrubber(catalog, vocabulary).run()


def is_data_segment(segment: str, previous: str, following: list[str], vocabulary: Vocabulary) -> bool:
    """Whether a path segment is the site's data. `following` are the segments that were seen right after it.

    A segment right after `/api`, followed by at most an id or an action, is probably a resource. A menu may well name
    it, so it is data only if it is exactly a recorded value.
    """
    is_resource = is_api_prefix(previous) and all(name[:1] in ("", "{") or is_reserved(name) for name in following)
    return vocabulary.is_data(segment, exactly=is_resource)


class _Scrubber:
    """One pass over a catalog. It collects the words that it hides, so that names made from them can change too."""

    def __init__(self, catalog: Catalog, vocabulary: Vocabulary) -> None:
        self._catalog = catalog
        self._vocabulary = vocabulary
        self._find_data_keys = partial(find_data_keys, vocabulary=vocabulary)
        self._remover = FieldRemover(catalog, self._find_data_keys, as_map=True)
        self._hidden_words: set[str] = set()
        self._inferred_schemas: list[Schema] = []
        declared_schemas = []
        for operation in catalog.operations:
            for schema in operation.schemas:
                if operation.samples and not is_from_spec(operation, schema):
                    self._inferred_schemas.append(schema)
                else:
                    declared_schemas.append(schema)
        self._declared_types = types_used(declared_schemas, catalog.schemas)
        self._new_type_names = self._rename_types()

    def run(self) -> ScrubResult:
        catalog = self._catalog
        origins = self._scrub_origins()
        definitions = {}
        for name, schema in catalog.schemas.items():
            new_name = self._new_type_names.get(name, name)
            definitions[new_name] = schema if name in self._declared_types else self._scrub_schema(schema)
        operations = [self._scrub_operation(operation) for operation in catalog.operations]

        # Now all the removed fields and hidden words are known.
        operations = [
            replace(self._remover.remove_mentions(operation), origin=origins[operation.origin])
            for operation in operations
        ]
        names = self._rename_operations(operations)
        kept_names = set(names.values())
        operations = [operation for operation in operations if operation.name in kept_names]
        segments = {segment for operation in operations for segment in operation.path.split("/")}
        path_words = {word for segment in segments for word in plain_words(unquote(segment))}
        schemes = self._scrub_schemes(path_words)
        for operation in operations:
            operation.links = [replace(link, operation=names.get(link.operation, "")) for link in operation.links]
            operation.next_steps = renamed_steps(operation.next_steps, names)
            operation.security = [schemes[name].name if name in schemes else name for name in operation.security]

        hosts = {old.partition("://")[2]: new.partition("://")[2] for old, new in origins.items()}
        result = replace(
            catalog,
            title=hosts.get(catalog.title, catalog.title),
            operations=operations,
            schemas=definitions,
            security=dict(schemes.values()),
            sign_in=catalog.sign_in and self._update_sign_in(catalog.sign_in, names, schemes),
            login_form=scrub_login_form(catalog.login_form, origins, path_words, self._vocabulary),
        )
        words = self._hidden_words.union(*map(split_words, self._remover.removed))
        return ScrubResult(result, names, {word for word in words if word.isalpha() and not is_interface_word(word)})

    def _scrub_operation(self, operation: Operation) -> Operation:
        if not operation.samples:  # it is from a spec or from a script
            if operation.evidence.declared:
                return operation
            return self._scrub_script_operation(operation)
        operation = self._scrub_recorded_texts(operation)
        if operation.evidence.declared:
            return self._scrub_inferred_parts(operation)
        operation = self._scrub_path(operation)
        call = operation.binding.call
        operation = self._scrub_call(scrub_message(operation, self._vocabulary, _PLACEHOLDER))
        self._note_hidden_words(call, operation.binding.call)
        operation = self._scrub_fixed_texts(operation)
        return self._remover.remove_parameters(operation, "").with_schemas(self._scrub_schema)

    def _scrub_script_operation(self, operation: Operation) -> Operation:
        """A script's names belong to the API even if they are recorded values too, unless they name a person."""
        remover = FieldRemover(
            self._catalog, lambda types, _: set(filter(self._vocabulary.is_private, types)), as_map=True
        )
        operation = remover.remove_parameters(self._scrub_path(operation), "")
        return operation.with_schemas(
            lambda schema: self._scrub_values_and_refs(remover.remove_from_schema(schema, ""))
        )

    def _scrub_recorded_texts(self, operation: Operation) -> Operation:
        """Drop the error codes, labels and names that may not be published, and make such constants private."""
        vocabulary = self._vocabulary
        responses = [
            replace(
                response,
                error_codes=list(filter(vocabulary.may_quote, response.error_codes)),
                headers={name: schema for name, schema in response.headers.items() if vocabulary.may_quote(name)},
            )
            for response in operation.responses
        ]
        keys = {argument: key for argument, key in operation.argument_keys.items() if not vocabulary.is_private(key)}

        def may_publish(passed: StepId) -> bool:
            return not any(map(vocabulary.is_id, filter(str.isidentifier, passed.field_names)))

        return replace(
            operation,
            responses=responses,
            next_steps=[replace(step, ids=list(filter(may_publish, step.ids))) for step in operation.next_steps],
            controls=list(filter(vocabulary.may_label, operation.controls)),
            pages=list(filter(vocabulary.may_label, operation.pages)),
            argument_keys=keys,
            constants=scrub_constants(operation.constants, vocabulary),
        )

    def _scrub_inferred_parts(self, operation: Operation) -> Operation:
        """Scrub only the parameters and schemas that traffic added to an operation from a spec."""
        scrubbed = self._remover.remove_parameters(operation, "")
        safe = scrubbed.parameters
        kept = [
            parameter for parameter in operation.parameters if parameter in safe or INFERRED not in parameter.schema
        ]
        return replace(operation, parameters=kept, constants=scrubbed.constants).with_schemas(
            lambda schema: self._scrub_schema(schema) if INFERRED in schema else schema
        )

    def _redact(self, text: str, must_hide: Callable[[str], bool]) -> str:
        """Replace the parts of the text that must be hidden, and remember their words."""
        result = redact_parts(text, _PLACEHOLDER, must_hide)
        self._note_hidden_words(text, result)
        return result

    def _note_hidden_words(self, text: str, redacted: str) -> None:
        if redacted != text:
            self._hidden_words.update(set(split_words(text)) - set(split_words(redacted)))

    # Schemas

    def _scrub_schema(self, schema: Schema) -> Schema:
        return self._scrub_values_and_refs(self._remover.remove_from_schema(schema, ""))

    def _scrub_values_and_refs(self, schema: Schema) -> Schema:
        if _TYPE_KEYWORDS.issuperset(schema):
            return schema
        schema = map_children(schema, self._scrub_values_and_refs)
        for keyword in filter(schema.__contains__, ("enum", "examples")):
            if not all(self._vocabulary.may_quote(value) for value in schema[keyword] if isinstance(value, str)):
                del schema[keyword]  # all of it, because an enum that lacks a value would refuse that value
        if isinstance(schema.get("default"), str) and not self._vocabulary.may_quote(schema["default"]):
            del schema["default"]
        if "description" in schema and self._vocabulary.is_private(schema["description"]):
            del schema["description"]
        if (name := referenced_name(schema)) in self._new_type_names:
            schema["$ref"] = REF_PREFIX + self._new_type_names[name]
        return schema

    def _rename_types(self) -> dict[str, str]:
        """Choose new names for the inferred types that were named after a key or a route that is data."""
        inferred = {name: schema for name, schema in self._catalog.schemas.items() if name not in self._declared_types}
        doubtful = [name for name in inferred if not all(map(is_interface_word, plain_words(name)))]
        if not doubtful:
            return {}
        dry_run = FieldRemover(self._catalog, self._find_data_keys, as_map=False)
        for schema in (*self._inferred_schemas, *inferred.values()):
            dry_run.remove_from_schema(schema, "")
        removed_words = {singular(word) for key in dry_run.removed for word in split_words(key)}
        taken = set(self._catalog.schemas)
        new_names = {}
        for name in doubtful:
            has_removed_word = any(word in removed_words and not is_interface_word(word) for word in split_words(name))
            if has_removed_word or self._vocabulary.is_data(name):
                new_names[name] = claim_unique_name("Item", taken)
        return new_names

    # Paths and calls

    def _scrub_path(self, operation: Operation) -> Operation:
        """Turn the segments that are data into parameters, and rename the parameters whose names are private."""
        parts = _PATH_SEPARATOR.split(operation.path)
        segments = parts[::2]
        parameters = {parameter.name: parameter for parameter in operation.parameters if parameter.location == "path"}
        taken = set(parameters)
        for index, segment in enumerate(segments):
            if not segment or ("{" in segment and PATH_PARAMETER.search(segment)):
                continue
            stem, suffix = _split_suffix(segment)
            if operation.evidence.bundled:  # the words in a script belong to the API, but it may also hold a key
                is_data = contains_token(stem) and self._vocabulary.is_private(stem)
            else:
                is_data = is_data_segment(stem, segments[index - 1], segments[index + 1 : index + 2], self._vocabulary)
            if is_data:
                self._hidden_words.update(split_words(stem))
                name = claim_unique_name("name", taken)
                parameters[name] = Parameter(name, "path", {"type": "string"}, required=True)
                segments[index] = f"{{{name}}}{suffix}"
        parts[::2] = segments
        path = "".join(parts)

        new_names = {}
        if not operation.evidence.bundled:
            new_names = {
                name: claim_unique_name("name", taken) for name in parameters if self._vocabulary.is_private(name)
            }
        if path == operation.path and not new_names:
            return operation
        in_path = [replace(parameters[name], name=new_names.get(name, name)) for name in PATH_PARAMETER.findall(path)]
        return replace(
            operation,
            path=PATH_PARAMETER.sub(lambda match: "{" + new_names.get(match[1], match[1]) + "}", path),
            parameters=in_path + [parameter for parameter in operation.parameters if parameter.location != "path"],
            links=[link for link in operation.links if link.location != "path" or link.argument not in new_names],
            constants=renamed_path_constants(operation, new_names),
        )

    def _scrub_call(self, operation: Operation) -> Operation:
        """Redact the call's name, and the names that the app chose in its document, such as GraphQL aliases."""
        binding, protocol, vocabulary = operation.binding, protocol_of(operation), self._vocabulary
        if not binding.call and not binding.envelope:
            return operation
        new_names = {}
        if binding.call:
            new_names[binding.call] = self._redact(binding.call, vocabulary.names_someone)
        for value in binding.envelope.values():  # it may hold the name in parts, such as an action and a method
            if isinstance(value, str) and value and value in binding.call:
                new_names[value] = self._redact(value, vocabulary.names_someone)
        document = binding.envelope.get(protocol.document_key)
        identifiers = set(_IDENTIFIER.findall(document)) if isinstance(document, str) else set()
        # Parsing is slow, so look at the identifiers first.
        document_with_data = str(document) if any(map(vocabulary.is_data, identifiers)) else ""
        if document_with_data:
            for name in sorted(protocol.chosen_names(document_with_data)):
                if (new_name := self._redact(name, vocabulary.is_data)) != name:
                    new_names[name] = claim_unique_name(new_name, identifiers)
        if all(old == new for old, new in new_names.items()):
            return operation

        envelope = {
            key: new_names.get(value, value) if isinstance(value, str) else value
            for key, value in binding.envelope.items()
        }
        if document_with_data:
            envelope[protocol.document_key] = protocol.rename(document_with_data, new_names)
        binding = replace(
            binding,
            call=new_names.get(binding.call, binding.call),
            envelope=envelope,
            inlined=[new_names.get(name, name) for name in binding.inlined],
        )
        body = {media: _rename_fields(schema, new_names) for media, schema in operation.body.items()}
        return replace(operation, binding=binding, body=body)

    def _scrub_fixed_texts(self, operation: Operation) -> Operation:
        """Redact media types, XML namespaces and service names, which may be made for one customer."""
        binding, is_private = operation.binding, self._vocabulary.is_private
        media_types = chain(operation.body, *(response.content for response in operation.responses))
        if not binding.envelope and not binding.wire and _VENDOR_MEDIA not in " ".join(media_types):
            return operation
        host_words = split_words(operation.origin)

        def scrub_text(text: str) -> str:
            # The site's own host is published anyway, so there is no point in hiding its words.
            other_words = " ".join(word for word in re.split(r"[^\w]+", text) if word.lower() not in host_words)
            return self._redact(text, is_private) if is_private(other_words) else text

        def scrub_media_types(content: dict[str, Schema]) -> dict[str, Schema]:
            return {scrub_text(media) if _VENDOR_MEDIA in media else media: schema for media, schema in content.items()}

        def scrub_strings(values: dict[str, Any]) -> dict[str, Any]:
            return {key: scrub_text(value) if isinstance(value, str) else value for key, value in values.items()}

        if not protocol_of(operation).document_key:
            binding = replace(binding, envelope=scrub_strings(binding.envelope), wire=scrub_strings(binding.wire))
        responses = [replace(response, content=scrub_media_types(response.content)) for response in operation.responses]
        return replace(operation, binding=binding, body=scrub_media_types(operation.body), responses=responses)

    # Names of operations

    def _rename_operations(self, operations: list[Operation]) -> dict[str, str]:
        """Rename the scrubbed operations in place, and map each old name to a new one.

        If several operations differed only in their data, one of them stays, and the others map to its name.
        """
        pairs = [(old, new, old.key == new.key) for old, new in zip(self._catalog.operations, operations, strict=True)]
        in_place = [new for _, new, is_same in pairs if is_same]
        by_route = {(new.origin, new.route): new for new in in_place} if len(in_place) < len(pairs) else {}
        taken = {operation.name for operation in operations}
        is_suspect = cache(partial(_is_suspect, set(map(singular, self._hidden_words))))
        kept_by_old_name = {}
        for old, new, is_same in pairs:
            kept = new if is_same else by_route.setdefault((new.origin, new.route), new)
            kept_by_old_name[old.name] = kept
            if kept is not new:
                if kept.effect == "read":  # it stays a read only if all its duplicates are reads
                    kept.effect = new.effect
            elif not new.evidence.declared:
                self._scrub_wording(new, taken, is_suspect)
        return {name: kept.name for name, kept in kept_by_old_name.items()}

    def _scrub_wording(self, operation: Operation, taken: set[str], is_suspect: Callable[[str, bool], bool]) -> None:
        """Remove data from the name, summary and tag, in place. They were made from a route that may have held some."""
        is_bundled = operation.evidence.bundled

        def is_leak(word: str) -> bool:
            return is_suspect(word, is_bundled) and not _is_from_route(word, operation)

        def drop_leaks(text: str, separator: str) -> str:
            return separator.join([part for part in text.split(separator) if not any(map(is_leak, split_words(part)))])

        operation.summary = drop_leaks(operation.summary, " ") or operation.method.capitalize()
        operation.tag = drop_leaks(operation.tag, " ") or "general"
        name = drop_leaks(operation.name, "_")
        if name != operation.name and not self._vocabulary.is_declared(operation.name):
            operation.name = claim_unique_name(name or operation.method.lower(), taken)

    # Origins and security schemes

    def _scrub_origins(self) -> dict[str, str]:
        """Map each origin to its published form. The site's own origins do not change."""
        operations = self._catalog.operations
        counts = Counter(operation.origin for operation in operations)
        highest_count = max(counts.values(), default=0)
        busiest = [origin for origin, count in counts.items() if count == highest_count]
        unchanged = set(self._vocabulary.recorded.page_origins)
        if len(busiest) == 1:
            unchanged.update(busiest)
        unchanged |= {
            operation.origin for operation in operations if not operation.samples or operation.evidence.declared
        }
        with_credentials = {operation.origin for operation in operations if operation.security}
        origins = {origin: origin for origin in counts}
        for origin in counts.keys() - unchanged:
            origins[origin] = self._scrub_origin(origin, takes_credentials=origin in with_credentials)
        return origins

    def _scrub_origin(self, origin: str, *, takes_credentials: bool) -> str:
        """Redact the subdomains. The name of a host that takes no credential may itself be one, as for a webhook."""
        vocabulary = self._vocabulary

        def must_hide(label: str) -> bool:
            if not takes_credentials:
                return vocabulary.is_data(label)
            is_only_random = contains_token(label) and not vocabulary.scanner.holds_secret(label)
            return vocabulary.is_private(label) and not is_only_random

        scheme, _, authority = origin.partition("://")
        subdomain = authority.rsplit(".", 2)[0] if authority.count(".") > 1 else ""
        new_subdomain = ".".join(redact_parts(label, _PLACEHOLDER, must_hide) for label in subdomain.split("."))
        if new_subdomain == subdomain:
            return origin
        domain = authority.partition(":")[0][len(subdomain) :]
        # No host under `.invalid` can exist, so a call never goes to a stranger.
        return f"{scheme}://{new_subdomain}{domain}.invalid"

    def _scrub_schemes(self, path_words: set[str]) -> dict[str, _NamedScheme]:
        """Map each scheme's old name to its new name and form. In a key, `*` stands for the part that varies."""
        vocabulary = self._vocabulary
        taken = set(self._catalog.security)
        schemes = {}
        for name, scheme in self._catalog.security.items():
            key = scheme.key
            if scheme.location == "cookie" and not vocabulary.is_declared(key):
                key = _scrub_cookie_name(key, vocabulary)
            key = redact_parts(key, "*", vocabulary.is_private)
            key = re.sub(r"\*(?:[._-]\*)+", "*", key)
            published = path_words.union(plain_words(key))
            scheme = replace(scheme, source=scrub_token_source(scheme.source, published, vocabulary))
            if key == scheme.key and not vocabulary.is_private(name):
                schemes[name] = _NamedScheme(name, scheme)
            else:
                new_name = claim_unique_name("_".join((*split_words(key), scheme.location)), taken)
                schemes[name] = _NamedScheme(new_name, replace(scheme, key=key))
        return schemes

    def _update_sign_in(self, sign_in: SignIn, names: dict[str, str], schemes: dict[str, _NamedScheme]) -> SignIn:
        """Point the sign-in at the new names of its operation, schemes and keys."""
        new_keys = {self._catalog.security[old_name].key: new.scheme.key for old_name, new in schemes.items()}
        tokens = [
            replace(token, key=new_keys.get(token.key, token.key), scheme=schemes[token.scheme].name)
            for token in sign_in.tokens
            if token.scheme in schemes
        ]
        return replace(sign_in, operation=names.get(sign_in.operation, sign_in.operation), tokens=tokens)


def _is_suspect(hidden_words: set[str], word: str, is_bundled: bool) -> bool:
    """Whether a word of an operation's name is a leak, unless its route has the word."""
    if is_reserved(word):
        return False
    # An earlier run may have turned the segment into a parameter, but kept the name.
    return singular(word) in hidden_words or not (is_bundled or is_word(word) or _DIGEST_WORD.fullmatch(word))


def _is_from_route(word: str, operation: Operation) -> bool:
    """Whether the operation's route has the word, in the singular or the plural."""
    binding, selector = operation.binding, operation.name.partition("_by_")[2]
    route = f"{unquote(operation.path)} {binding.call} {binding.envelope} {selector}"
    words = split_words(f"{route} {romanise(route)}")
    return word in words or word in map(singular, words) or word in map(plural, words)


@name_cache
def _split_suffix(segment: str) -> tuple[str, str]:
    """Return the decoded segment, and apart from it a suffix that would stay after a parameter: `.json`, `:cancel`."""
    match = _WITH_SUFFIX.fullmatch(segment)
    stem, suffix = match.groups("") if match else (segment, "")
    if suffix in (".json", ".xml") or suffix.startswith(":"):
        return unquote(stem), suffix
    return unquote(segment), ""


def _scrub_cookie_name(name: str, vocabulary: Vocabulary) -> str:
    """Redact a cookie's name. One that holds an id is made for each user, so its unknown words are values too."""
    first, *other_parts = re.split(r"([._-])", name)
    if any(map(contains_token, other_parts)) or name.count(".") >= _MIN_DOTS_IN_PERSONAL_COOKIE or "%" in name:
        name = first
        for part in other_parts:
            is_known = "%" not in part and all(map(is_interface_word, plain_words(part)))
            name += part if is_known else "*"
    return redact_parts(name, "*", vocabulary.is_data if "." in name else vocabulary.names_someone)


def _rename_fields(schema: Schema, new_names: dict[str, str]) -> Schema:
    changed = dict(schema)
    if "properties" in schema:
        changed["properties"] = {new_names.get(key, key): child for key, child in schema["properties"].items()}
    if "required" in schema:
        changed["required"] = [new_names.get(key, key) for key in schema["required"]]
    return changed
