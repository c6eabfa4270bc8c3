"""Values that a read needs and no one could guess, such as a sort order or the fields to return."""

from collections.abc import Collection

from har_to_tools.infer.routes import Route
from har_to_tools.infer.shape import Shape
from har_to_tools.privacy.vocabulary import Vocabulary
from har_to_tools.words.fields import is_category_name, is_private_name, nouns
from har_to_tools.words.lexicon import is_common_word
from har_to_tools.words.splitting import split_words, wordset

_CHOOSES = wordset("field column include expand select by")
_QUALIFIERS = wordset("asc desc ascending descending hourly yearly minute second quarter total average")


class Suggestions:
    """Only words of the API's own keys and everyday words are ever suggested, so none tells of the site's data."""

    def __init__(self, routes: Collection[Route], vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        responses = (response for route in routes for response in route.endpoint.successes())
        keys = {shape.name for response in responses for _, shape in response.walk()}
        self._key_words = {word for key in keys for word in split_words(key)}
        self.by_shape: dict[Shape, list[str]] = {}

    def note_request(self, route: Route) -> None:
        for root in (route.endpoint.query, *route.endpoint.bodies.values()):
            for _, shape in root.walk():
                if values := self.among(shape.name, shape.values):
                    self.by_shape[shape] = values

    def among(self, name: str, values: Collection[object]) -> list[str]:
        if not values or not (is_category_name(name) or _CHOOSES.intersection(nouns(name)[-1:])):
            return []
        if is_private_name(name):
            return []
        return sorted(value for value in values if isinstance(value, str) and self._is_choice(value))

    def _is_choice(self, value: str) -> bool:
        words = split_words(value)
        if not words or len(value) > 40 or not value.isascii() or not value.lstrip("-").isidentifier():
            return False
        if self._vocabulary.is_id(value) or not self._vocabulary.may_quote(value):
            return False
        return all(is_common_word(word) or word in _QUALIFIERS or word in self._key_words for word in words)
