"""Taking the site's data out of a catalog: out of a new one, and out of one that an earlier run stored.

Every place where recorded text can stand is here. What a spec declares is left as it is.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote

from msgspec.structs import replace

from har_to_tools.catalog.aliases import unused
from har_to_tools.catalog.model import REF_PREFIX, SLOT, Catalog, Operation, Parameter, Schema, SecurityScheme, SignIn
from har_to_tools.catalog.schemas import INFERRED, definitions_used, is_stated, map_children, referenced_name
from har_to_tools.privacy.keys import data_keys
from har_to_tools.privacy.removal import FieldRemover
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.protocols.registry import protocol_of
from har_to_tools.words.dictionary import is_interface_word, is_word
from har_to_tools.words.lexicon import is_prefix, is_reserved
from har_to_tools.words.spelling import plain_words
from har_to_tools.words.splitting import plural, singular, split_words
from har_to_tools.words.tokens import holds_token

PLACEHOLDER = "hidden"
_NAME = re.compile(r"[_A-Za-z]\w*", re.A)
_DIGEST = re.compile(r"[a-f]{1,8}|[0-9]+")  # its pieces, where one tells two names apart
_SUFFIX = re.compile(r"(.+?)(\.(?:json|xml|csv|pdf|do|php|aspx?|jsp|action)|:[a-z][A-Za-z]+)?")


class Scrubbed(NamedTuple):
    catalog: Catalog  # equal to the one given, if that held no data
    names: dict[str, str]  # what each operation is now called, by its old name
    hidden_words: set[str]


def scrubbed(catalog: Catalog, vocabulary: Vocabulary) -> Scrubbed:
    return _Scrubber(catalog, vocabulary).run()


def is_data_segment(segment: str, before: str, after: list[str], vocabulary: Vocabulary) -> bool:
    """Right after `/api`, with at most an id or an action to follow, it is a resource that a menu may well name."""
    names_a_resource = is_prefix(before) and all(piece[:1] in ("", "{") or is_reserved(piece) for piece in after)
    return vocabulary.is_data(segment, exactly=names_a_resource)


class _Scrubber:
    def __init__(self, catalog: Catalog, vocabulary: Vocabulary) -> None:
        self._catalog, self._vocabulary = catalog, vocabulary
        self._fields = FieldRemover(catalog, self._data_keys, as_map=True)
        self._hidden_words: set[str] = set()
        stated = [schema for item in catalog.operations for schema in item.schemas if _is_unrecorded(item, schema)]
        self._stated_types = definitions_used({"anyOf": stated}, catalog.schemas)
        self._type_names: dict[str, str] = {}

    def run(self) -> Scrubbed:
        catalog = self._catalog
        self._type_names = self._renamed_types()
        origins, schemes = self._origins(), self._schemes()
        types = {
            self._type_names.get(name, name): schema if name in self._stated_types else self._schema(schema)
            for name, schema in catalog.schemas.items()
        }
        operations = [self._operation(operation) for operation in catalog.operations]
        operations = [replace(self._fields.from_mentions(item), origin=origins[item.origin]) for item in operations]
        names = self._rename(operations)
        kept = set(names.values())
        operations = [operation for operation in operations if operation.name in kept]
        for operation in operations:
            operation.links = [replace(link, operation=names.get(link.operation, "")) for link in operation.links]
            operation.security = [schemes[name][0] if name in schemes else name for name in operation.security]
        hosts = {old.partition("://")[2]: new.partition("://")[2] for old, new in origins.items()}
        changed = replace(
            catalog,
            title=hosts.get(catalog.title, catalog.title),
            operations=operations,
            schemas=types,
            security=dict(schemes.values()),
            sign_in=catalog.sign_in and self._sign_in(catalog.sign_in, names, schemes),
        )
        words = self._hidden_words.union(*map(split_words, self._fields.removed))
        return Scrubbed(changed, names, {word for word in words if not is_interface_word(word) and word.isalpha()})

    def _operation(self, operation: Operation) -> Operation:
        vocabulary = self._vocabulary
        if not operation.samples:
            return operation if operation.evidence.declared else self._with_templated_path(operation)
        codes = (list(filter(vocabulary.may_quote, response.error_codes)) for response in operation.responses)
        keys = {place: key for place, key in operation.argument_keys.items() if not vocabulary.is_private(key)}
        operation = replace(
            operation,
            responses=[replace(response, error_codes=next(codes)) for response in operation.responses],
            controls=list(filter(vocabulary.may_label, operation.controls)),
            pages=list(filter(vocabulary.may_label, operation.pages)),
            argument_keys=keys,
        )
        if not operation.evidence.declared:
            operation = self._with_plain_constants(self._with_plain_call(self._with_templated_path(operation)))
            return self._fields.from_parameters(operation, "").with_schemas(self._schema)
        kept = self._fields.from_parameters(operation, "").parameters
        parameters = [item for item in operation.parameters if item in kept or INFERRED not in item.schema]
        return replace(operation, parameters=parameters).with_schemas(
            lambda schema: self._schema(schema) if INFERRED in schema else schema
        )

    def _hide(self, text: str, is_hidden: Callable[[str], bool], placeholder: str = PLACEHOLDER) -> str:
        masked = self._vocabulary.masked(text, placeholder, is_hidden)
        self._hidden_words.update(set(split_words(text)) - set(split_words(masked)) if masked != text else ())
        return masked

    # Schemas

    def _data_keys(self, types: Mapping[str, str], holder: str) -> set[str]:
        return data_keys(types, holder, self._vocabulary)

    def _schema(self, schema: Schema) -> Schema:
        return self._with_quotable_values(self._fields.from_schema(schema, ""))

    def _with_quotable_values(self, schema: Schema) -> Schema:
        """An enum that lacks a value would refuse it, so it goes as a whole."""
        schema = map_children(schema, self._with_quotable_values)
        for keyword in ("enum", "examples"):
            values = (value for value in schema.get(keyword, ()) if isinstance(value, str))
            if not all(map(self._vocabulary.may_quote, values)):
                del schema[keyword]
        if (name := referenced_name(schema)) in self._type_names:
            schema["$ref"] = REF_PREFIX + self._type_names[name]
        return schema

    def _renamed_types(self) -> dict[str, str]:
        """A type is named after the key or route that held it."""
        survey = FieldRemover(self._catalog, self._data_keys, as_map=False)
        inferred = [name for name in self._catalog.schemas if name not in self._stated_types]
        doubtful = [name for name in inferred if not all(map(is_interface_word, plain_words(name)))]
        for schema in self._all_inferred() if doubtful else ():
            survey.from_schema(schema, "")
        removed = {singular(word) for key in survey.removed for word in split_words(key)}
        taken = set(self._catalog.schemas)
        return {
            name: unused("Item", taken)
            for name in doubtful
            if self._vocabulary.is_data(name)
            or any(word in removed and not is_interface_word(word) for word in split_words(name))
        }

    def _all_inferred(self) -> list[Schema]:
        catalog = self._catalog
        own = [schema for item in catalog.operations for schema in item.schemas if not _is_unrecorded(item, schema)]
        return own + [schema for name, schema in catalog.schemas.items() if name not in self._stated_types]

    # Addresses and names

    def _with_templated_path(self, operation: Operation) -> Operation:
        segments = operation.path.split("/")
        parameters = {item.name: item for item in operation.parameters if item.location == "path"}
        taken, renamed = set(parameters), {}
        for index, segment in enumerate(segments):
            if not (parts := _SUFFIX.fullmatch(segment)) or SLOT.search(segment):
                continue
            stem = unquote(parts[1] if parts[2] in (".json", ".xml") or ":" in (parts[2] or "") else segment)
            if operation.evidence.bundled:  # a script vouches for its words, but it may hold a key
                is_data = holds_token(stem) and self._vocabulary.is_private(stem)
            else:
                is_data = is_data_segment(stem, segments[index - 1], segments[index + 1 : index + 2], self._vocabulary)
            if is_data:
                self._hidden_words.update(split_words(stem))
                name = unused("name", taken)
                parameters[name] = Parameter(name, "path", {"type": "string"}, required=True)
                segments[index] = f"{{{name}}}{segment[len(parts[1]) :] if stem != unquote(segment) else ''}"
        for name in list(parameters):
            if not operation.evidence.bundled and self._vocabulary.is_private(name):
                renamed[name] = unused("name", taken)
        path = "/".join(segments)
        if path == operation.path and not renamed:
            return operation
        slots = [replace(parameters[name], name=renamed.get(name, name)) for name in SLOT.findall(path)]
        return replace(
            operation,
            path=SLOT.sub(lambda slot: f"{{{renamed.get(slot[1], slot[1])}}}", path),
            parameters=slots + [item for item in operation.parameters if item.location != "path"],
            links=[link for link in operation.links if link.location != "path" or link.argument not in renamed],
        )

    def _with_plain_call(self, operation: Operation) -> Operation:
        """The name of a call, and the names that a client chose within its document."""
        binding, vocabulary = operation.binding, self._vocabulary
        renamed = {binding.call: self._hide(binding.call, vocabulary.is_someone)} if binding.call else {}
        protocol = protocol_of(operation)
        document = binding.envelope.get(protocol.document_key)
        if isinstance(document, str) and any(map(vocabulary.is_data, _NAME.findall(document))):
            taken = set(_NAME.findall(document))
            for name in sorted(protocol.chosen_names(document)):
                if (masked := self._hide(name, vocabulary.is_data)) != name:
                    renamed[name] = unused(masked, taken)
            document = (
                protocol.rename(document, renamed) if any(old != new for old, new in renamed.items()) else document
            )
        if all(old == new for old, new in renamed.items()):
            return operation
        envelope = {
            key: renamed.get(value, value) if isinstance(value, str) else value
            for key, value in binding.envelope.items()
        }
        binding = replace(
            binding,
            call=renamed.get(binding.call, binding.call),
            envelope=envelope | ({protocol.document_key: document} if document else {}),
            inlined=[renamed.get(name, name) for name in binding.inlined],
        )
        body = {media: _with_renamed_fields(schema, renamed) for media, schema in operation.body.items()}
        return replace(operation, binding=binding, body=body)

    def _with_plain_constants(self, operation: Operation) -> Operation:
        """A media type, an XML namespace or a service's name may be made for one customer."""
        is_private, host_words = self._vocabulary.is_private, split_words(operation.origin)

        def plain(text: str) -> str:
            # The site's own address is on every page, so its words hide nothing.
            rest = " ".join(word for word in re.split(r"[^\w]+", text) if word.lower() not in host_words)
            return self._hide(text, is_private) if is_private(rest) else text

        def content(schemas: dict[str, Schema]) -> dict[str, Schema]:
            return {plain(media) if "vnd." in media else media: schema for media, schema in schemas.items()}

        def constants(values: dict[str, Any]) -> dict[str, Any]:
            return {key: plain(value) if isinstance(value, str) else value for key, value in values.items()}

        binding = operation.binding
        if not protocol_of(operation).document_key:
            binding = replace(binding, envelope=constants(binding.envelope), wire=constants(binding.wire))
        responses = [replace(response, content=content(response.content)) for response in operation.responses]
        return replace(operation, binding=binding, body=content(operation.body), responses=responses)

    def _rename(self, operations: list[Operation]) -> dict[str, str]:
        """In place. Of those that differed only in their data one stays, and the others map to its name."""
        pairs = list(zip(self._catalog.operations, operations, strict=True))
        by_route = {(new.origin, new.route): new for old, new in pairs if old.key == new.key}
        taken, hidden = {operation.name for operation in operations}, set(map(singular, self._hidden_words))
        firsts = {}
        for old, new in pairs:
            first = firsts[old.name] = new if old.key == new.key else by_route.setdefault((new.origin, new.route), new)
            if first is not new:
                first.effect = new.effect if first.effect == "read" else first.effect
            elif not new.evidence.declared:
                self._reword(new, taken, hidden)
        return {name: first.name for name, first in firsts.items()}

    def _reword(self, operation: Operation, taken: set[str], hidden: set[str]) -> None:
        """Its name, summary and tag were made from a route that may have held data."""
        binding, selector = operation.binding, operation.name.partition("_by_")[2]
        words = split_words(f"{unquote(operation.path)} {binding.call} {binding.envelope} {selector}")
        own = {form for word in set(words) for form in (word, singular(word), plural(word))}

        def is_leak(word: str) -> bool:
            if word in own or is_reserved(word):
                return False
            # The route may have become a template in an earlier run, while the name stayed.
            is_stray = not is_word(word) and not _DIGEST.fullmatch(word) and not operation.evidence.bundled
            return singular(word) in hidden or is_stray

        def without_leaks(text: str, separator: str) -> str:
            return separator.join(word for word in text.split(separator) if not any(map(is_leak, split_words(word))))

        operation.summary = without_leaks(operation.summary, " ") or operation.method.capitalize()
        operation.tag = without_leaks(operation.tag, " ") or "general"
        name = without_leaks(operation.name, "_")
        if name != operation.name and not self._vocabulary.is_declared(operation.name):
            operation.name = unused(name or operation.method.lower(), taken)

    def _origins(self) -> dict[str, str]:
        """The site's own address stays. A host that takes no credential may itself be one, as a webhook's is."""
        vocabulary, operations = self._vocabulary, self._catalog.operations
        counts = Counter(operation.origin for operation in operations)
        most = max(counts.values(), default=0)
        largest = [origin for origin, count in counts.items() if count == most]
        own = {*vocabulary.recorded.page_origins, *(largest if len(largest) == 1 else ())}
        own |= {operation.origin for operation in operations if not operation.samples or operation.evidence.declared}
        guarded = {operation.origin for operation in operations if operation.security}

        def shown(origin: str) -> str:
            def is_hidden(label: str) -> bool:
                is_token = holds_token(label) and not vocabulary.scanner.holds_secret(label)
                return vocabulary.is_private(label) and not is_token if origin in guarded else vocabulary.is_data(label)

            scheme, _, address = origin.partition("://")
            prefix = address.rsplit(".", 2)[0] if address.count(".") > 1 else ""
            masked = ".".join(vocabulary.masked(label, PLACEHOLDER, is_hidden) for label in prefix.split("."))
            if origin in own or masked == prefix:
                return origin
            # No such host can exist, so that a call never goes to a stranger.
            return f"{scheme}://{masked}{address.partition(':')[0][len(prefix) :]}.invalid"

        return {origin: shown(origin) for origin in counts}

    def _schemes(self) -> dict[str, tuple[str, SecurityScheme]]:
        """By its old name, each scheme's new name and form. `*` stands for the part of a key that varies."""
        vocabulary, taken = self._vocabulary, set(self._catalog.security)
        schemes = {}
        for name, scheme in self._catalog.security.items():
            key = scheme.key
            if scheme.location == "cookie" and not vocabulary.is_declared(key):
                key = _without_user(key, vocabulary)
            key = re.sub(r"\*(?:[._-]\*)+", "*", vocabulary.masked(key, "*", vocabulary.is_private))
            if key == scheme.key and not vocabulary.is_private(name):
                schemes[name] = name, scheme
            else:
                label = "_".join((*split_words(key), scheme.location))
                schemes[name] = unused(label, taken), replace(scheme, key=key)
        return schemes

    def _sign_in(
        self, sign_in: SignIn, names: dict[str, str], schemes: dict[str, tuple[str, SecurityScheme]]
    ) -> SignIn:
        keys = {self._catalog.security[name].key: scheme.key for name, (_, scheme) in schemes.items()}
        tokens = [
            replace(token, key=keys.get(token.key, token.key), scheme=schemes[token.scheme][0])
            for token in sign_in.tokens
            if token.scheme in schemes
        ]
        return replace(sign_in, operation=names.get(sign_in.operation, sign_in.operation), tokens=tokens)


def _without_user(cookie: str, vocabulary: Vocabulary) -> str:
    """A cookie's name that holds an id is made for each client or user, so its unknown words are values too."""
    first, *rest = re.split(r"([._-])", cookie)
    if any(map(holds_token, rest)) or cookie.count(".") >= 3 or "%" in cookie:
        is_known = (all(map(is_interface_word, plain_words(part))) and "%" not in part for part in rest)
        cookie = first + "".join(part if known else "*" for part, known in zip(rest, is_known, strict=True))
    return vocabulary.masked(cookie, "*", vocabulary.is_data if "." in cookie else vocabulary.is_someone)


def _is_unrecorded(operation: Operation, schema: Schema) -> bool:
    return not operation.samples or is_stated(operation, schema)


def _with_renamed_fields(schema: Schema, renamed: dict[str, str]) -> Schema:
    changed = dict(schema)
    if "properties" in schema:
        changed["properties"] = {renamed.get(key, key): child for key, child in schema["properties"].items()}
    if "required" in schema:
        changed["required"] = [renamed.get(key, key) for key in schema["required"]]
    return changed
