"""Ranked keyword search over operations, on SQLite's FTS5."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from functools import lru_cache

from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.schemas import resolve_reference
from har_to_tools.words.fields import singular_words
from har_to_tools.words.splitting import singular, split_words, wordset

MAX_QUERY_TERMS = 32
_MAX_QUERY_LENGTH = 1000
_MIN_PREFIX_LENGTH = 3
_RERANKED = 200  # how many of the best matches are sorted again by their names
# The columns, and how much a word counts in each.
_WEIGHTS = {"name": 10.0, "summary": 5.0, "path": 3.0, "labels": 4.0, "notes": 2.0, "fields": 1.0}
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]+")
_FILLER = wordset("a an the of for to in on by with and or all my i me how do can what which is are that this from")
_SYNONYMS = (
    wordset("get show fetch view read find select 조회 상세"),
    wordset("list browse 목록"),
    wordset("search filter query 검색"),
    wordset("create add new insert register 등록 추가 생성"),
    wordset("update edit change modify set save 수정 변경 저장"),
    wordset("delete remove erase 삭제"),
)


@lru_cache(maxsize=65536)
def _terms(text: str) -> str:
    """Split text into search terms. Korean joins words and particles, so it gives overlapping pairs of syllables."""
    terms: list[str] = []
    for word in split_words(text):
        if _UNSPACED.fullmatch(word):
            terms += [word[start : start + 2] for start in range(len(word))]
        else:
            terms.append(word)
    return " ".join(terms)


class SearchIndex:
    """An index in memory of operations, which may come from several catalogs."""

    def __init__(self, entries: Iterable[tuple[Operation, Catalog]]) -> None:
        entries = list(entries)
        self._names = [operation.name for operation, _ in entries]
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.execute(f"CREATE VIRTUAL TABLE entries USING fts5({', '.join(_WEIGHTS)}, tokenize=porter)")
        rows = ((number, *_columns(*entry)) for number, entry in enumerate(entries))
        placeholders = ", ?" * len(_WEIGHTS)
        self._database.executemany(f"INSERT INTO entries(rowid, {', '.join(_WEIGHTS)}) VALUES (?{placeholders})", rows)

    def search(self, query: str) -> list[int]:
        """Return the positions of the entries that have any of the words, best first."""
        terms = _query_terms(query)
        if not terms:
            return []
        # Terms hold only letters and digits, and are quoted, so none can act as syntax.
        phrases = [f'"{term}"' for term in terms]
        phrases += [f'"{term}"*' for term in terms if len(term) >= _MIN_PREFIX_LENGTH or _UNSPACED.match(term)]
        synonyms = {word for group in _SYNONYMS if not group.isdisjoint(terms) for word in group}
        phrases += [f'name: "{word}"' for word in sorted(synonyms)]
        weights = ", ".join(map(str, _WEIGHTS.values()))
        matches = self._database.execute(
            f"SELECT rowid, bm25(entries, {weights}) FROM entries WHERE entries MATCH ? ORDER BY 2, 1",
            (" OR ".join(phrases),),
        ).fetchall()
        query_words = synonyms.union(map(singular, terms))

        def adjusted_score(match: tuple[int, float]) -> float:
            """Favour a name that the query covers: "list orders" means `list_orders`, not `list_order_refunds`."""
            position, score = match
            words = singular_words(self._names[position])
            coverage = sum(word in query_words for word in words) / max(1, len(words))
            return score * (1 + 2 * coverage**2)  # scores are negative, and lower is better

        best = sorted(matches[:_RERANKED], key=adjusted_score)
        return [position for position, _ in (*best, *matches[_RERANKED:])]


def _query_terms(query: str) -> list[str]:
    """Return the query's terms, without filler words and single syllables unless it has nothing else."""
    terms = list(dict.fromkeys(_terms(query[:_MAX_QUERY_LENGTH]).split()))
    useful = [term for term in terms if term not in _FILLER and (len(term) > 1 or not _UNSPACED.match(term))]
    return (useful or terms)[:MAX_QUERY_TERMS]


def _columns(operation: Operation, catalog: Catalog) -> Iterator[str]:
    """Yield the text of each column, in the order of `_WEIGHTS`."""
    fields = {parameter.name for parameter in operation.parameters}
    for schema in operation.schemas:
        fields.update(_field_names(schema, catalog.schemas, depth=2))
    for texts in (
        (operation.name,),
        (operation.summary, operation.tag),
        (operation.path, operation.binding.call),
        (*operation.controls, *operation.pages),
        (operation.description, operation.proposal.description if operation.proposal else ""),
        fields,
    ):
        yield " ".join(map(_terms, texts))


def _field_names(schema: Schema, definitions: dict[str, Schema], depth: int) -> Iterator[str]:
    schema = resolve_reference(schema, definitions)
    properties = resolve_reference(schema.get("items", schema), definitions).get("properties", {})
    yield from properties
    if depth <= 1:
        return
    for child in properties.values():
        if "items" in child:  # the records of a page
            yield from _field_names(child, definitions, depth - 1)
