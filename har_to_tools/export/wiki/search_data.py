"""What the HTML page's search needs to know about the operations and about words. `index.search.js` reads it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from json.encoder import encode_basestring_ascii

import msgspec
from msgspec.structs import replace

from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.catalog.search import SearchIndex
from har_to_tools.words.glossary import glossary_entries
from har_to_tools.words.intent import ACTION_OF_VERB, FILLER
from har_to_tools.words.splitting import split_words, wordset
from har_to_tools.words.thesaurus import stem, synonyms
from har_to_tools.words.verbs import POSSIBLE_WRITE_VERBS, WRITE_VERBS

# The script reads no grammar, so these words stand for the questions that they start.
_QUESTIONS = dict.fromkeys(wordset("what which who when where why"), "read") | {"many": "count"}
# The whole glossary would be most of the page, so it has the translations of these and of the API's own words.
_COMMON_WORDS = wordset("create add update change delete list show retrieve all")
_FOREIGN = re.compile(r"[^\x00-\x7f]+")


def search_data(operations: Sequence[Operation], catalog: Catalog) -> str:
    """Return the JSON for a search of these operations: the site's data, and a dictionary. Scores are in hundredths."""
    index = SearchIndex((_without_counts(operation), catalog) for operation in operations)
    terms = {  # each is encoded at once, since so many small lists would take much memory
        term: msgspec.Raw(msgspec.json.encode([(at, round(100 * score)) for at, score in scores.items()]))
        for term, scores in index.term_scores()
    }
    related = defaultdict(list)
    for term in terms:
        for word in synonyms(term):
            related[word].append(term)
    named = {stem(word) for operation in operations for word in split_words(operation.name)}
    site = {
        "operations": [[item.name, item.method, _valid(item.path), _valid(item.binding.call)] for item in operations],
        "terms": terms,
        "fits": {action: [round(100 * score) for score in scores] for action, scores in index.action_scores().items()},
    }
    dictionary = {
        "actions": dict.fromkeys(WRITE_VERBS, "act") | ACTION_OF_VERB | _QUESTIONS,
        "openingVerbs": sorted(POSSIBLE_WRITE_VERBS),
        "filler": sorted(FILLER),
        "synonyms": related,
        "translations": _translations((named - FILLER) | (WRITE_VERBS & terms.keys()) | _COMMON_WORDS),
    }
    return f"[{_as_json(site)},{_escape_words(_as_json(dictionary))}]"


def _valid(text: str) -> str:
    """Replace half of a surrogate pair, which a recording may have and UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def _as_json(value: object) -> str:
    return msgspec.json.encode(value, order="sorted").decode()


def _escape_words(text: str) -> str:
    """Write vowels and foreign letters as escapes. Who searches the file for a hidden name must not find our words."""
    for vowel in "uaeio":  # the `u` is first, since every escape has one
        text = text.replace(vowel, f"\\u{ord(vowel):04x}")
    return _FOREIGN.sub(lambda letters: encode_basestring_ascii(letters[0])[1:-1], text)


def _without_counts(operation: Operation) -> Operation:
    """The number of requests differs from crawl to crawl, and must not change the page."""
    evidence = replace(operation.evidence, observed=min(operation.samples, 1), held=0)
    return replace(operation, evidence=evidence)


def _translations(wanted: set[str]) -> dict[str, str]:
    """The glossary's words for the wanted stems, by the stems that they mean. Both have spaces between them."""
    found: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    for stems, words in _glossary_by_meaning():
        if not wanted.isdisjoint(stems):
            found[" ".join(sorted(wanted & stems))] += words
    return {meaning: " ".join([word for _, word in sorted(words)]) for meaning, words in found.items()}


@cache
def _glossary_by_meaning() -> list[tuple[set[str], list[tuple[int, str]]]]:
    """The stems of each meaning, and its words with their positions in the glossary."""
    words = defaultdict(list)
    for position, (word, meaning) in enumerate(glossary_entries().items()):
        words[meaning].append((position, word.replace(" ", "")))
    return [(set(map(stem, meaning.split())), numbered) for meaning, numbered in words.items()]
