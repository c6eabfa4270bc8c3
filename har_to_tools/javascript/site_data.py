"""Takes out of the scripts' requests what a server may have written into a script: the user's name, or a record."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import cache

from har_to_tools.catalog.aliases import claim_unique_name
from har_to_tools.catalog.model import PATH_PARAMETER, Schema
from har_to_tools.catalog.schemas import map_children
from har_to_tools.har.generated_scripts import is_script_file_url, is_settings_script
from har_to_tools.javascript.calls import ScriptRequest
from har_to_tools.javascript.script import Script
from har_to_tools.javascript.urls import UrlTemplate
from har_to_tools.words.dictionary import is_word
from har_to_tools.words.lexicon import ORGANISATION_NOUNS, PERSON_NOUNS, has_only_common_words, is_common_word
from har_to_tools.words.people import may_be_person_name
from har_to_tools.words.spelling import plain_words
from har_to_tools.words.splitting import is_plural, singular

_OWNERS = PERSON_NOUNS | ORGANISATION_NOUNS


def without_site_data(requests: list[ScriptRequest], scripts: Collection[Script]) -> list[ScriptRequest]:
    """Return the requests without the values, keys and path segments that may be data."""
    generated = set(filter(_is_generated, scripts))
    if not generated:
        return requests
    built = [script.source for script in scripts if script not in generated]
    remover = _Remover([script.source for script in generated], built)
    return [
        replace(
            request,
            url=remover.clean_url(request.url),
            query=remover.clean_schema(request.query),
            body=remover.clean_schema(request.body),
            body_fields=request.body_fields and tuple(filter(remover.may_be_argument, request.body_fields)),
        )
        for request in requests
    ]


def _is_generated(script: Script) -> bool:
    is_file = not script.is_inline and is_script_file_url(script.url)
    return not is_file or is_settings_script(script.source.decode("latin-1"))


class _Remover:
    def __init__(self, generated: list[bytes], built: list[bytes]) -> None:
        self._generated = generated
        self._built = built
        self._is_doubtful = cache(self._check_doubtful)

    def _check_doubtful(self, text: str) -> bool:
        """Whether a generated script has the text, and none of the app's own files does."""
        encoded = text.encode(errors="replace")
        if has_only_common_words(text) or (text.isascii() and all(encoded not in source for source in self._generated)):
            return False
        whole = re.compile(rb"%s(?<!\w%s)(?!\w)" % (re.escape(encoded), re.escape(encoded)))
        return not any(map(whole.search, self._built))

    def _is_unknown(self, name: str) -> bool:
        """Whether a name is doubtful, and has a word of no language."""
        return not all(word.isdigit() or is_word(word) for word in plain_words(name)) and self._is_doubtful(name)

    def may_be_argument(self, name: str) -> bool:
        """Whether a key at the top of a body or a query is a programmer's, who may well abbreviate."""
        return not (name.istitle() and self._is_unknown(name) and all(map(may_be_person_name, plain_words(name))))

    def clean_schema(self, schema: Schema, *, is_nested: bool = False) -> Schema:
        schema = map_children(schema, lambda child: self.clean_schema(child, is_nested=True))
        for keyword in ("enum", "examples", "default", "minimum", "maximum"):
            values = schema.get(keyword)
            texts = (value for value in (values if isinstance(values, list) else [values]) if value not in (None, 0, 1))
            if any(self._is_doubtful(str(text)) for text in texts):
                del schema[keyword]
        if "properties" in schema:
            schema["properties"] = {
                name: field
                for name, field in schema["properties"].items()
                if (not self._is_unknown(name) if is_nested else self.may_be_argument(name))
            }
            if required := [name for name in schema.pop("required", ()) if name in schema["properties"]]:
                schema["required"] = required
        return schema

    def clean_url(self, url: UrlTemplate) -> UrlTemplate:
        """Put a parameter in the place of each segment that names a record."""
        taken, guessed = set(PATH_PARAMETER.findall(url.path)), list(url.guessed_names)
        segments = url.path.split("/")
        for index in range(1, len(segments)):
            if self._names_a_record(segments[index], segments[index - 1].lower(), any(segments[index + 1 :])):
                guessed.append(claim_unique_name("name", taken))
                segments[index] = f"{{{guessed[-1]}}}"
        return replace(url, path="/".join(segments), guessed_names=tuple(guessed))

    def _names_a_record(self, segment: str, previous: str, has_more: bool) -> bool:
        """At the end of a path an unknown word is more likely a command, unless the collection is one of people."""
        is_place_of_id = previous == "people" or (is_plural(previous) and (has_more or singular(previous) in _OWNERS))
        if not is_place_of_id or "{" in segment or any(map(is_common_word, plain_words(segment))):
            return False
        return self._is_unknown(segment)
