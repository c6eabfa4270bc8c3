"""Ranked keyword search over operations, on SQLite's FTS5."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from functools import lru_cache

from har_to_tools.catalog.model import Catalog, Operation, Schema
from har_to_tools.catalog.schemas import resolved
from har_to_tools.words.fields import nouns
from har_to_tools.words.splitting import singular, split_words, wordset

MAX_QUERY_TERMS = 32
_RERANKED = 200
# The columns, and how much a word counts in each.
_WEIGHTS = {"name": 10.0, "summary": 5.0, "path": 3.0, "labels": 4.0, "notes": 2.0, "fields": 1.0}
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]+")
_FILLER = wordset("a an the of for to in on by with and or all my i me how do can what which is are that this from")
_ALIKE = (
    wordset("get show fetch view read find select 조회 상세"),
    wordset("list browse 목록"),
    wordset("search filter query 검색"),
    wordset("create add new insert register 등록 추가 생성"),
    wordset("update edit change modify set save 수정 변경 저장"),
    wordset("delete remove erase 삭제"),
)


@lru_cache(maxsize=65536)
def _terms(text: str) -> str:
    """Korean joins words and particles, so it is indexed as overlapping pairs of syllables."""
    terms: list[str] = []
    for word in split_words(text):
        if _UNSPACED.fullmatch(word):
            terms += [word[start : start + 2] for start in range(len(word))]
        else:
            terms.append(word)
    return " ".join(terms)


class SearchIndex:
    def __init__(self, entries: Iterable[tuple[Operation, Catalog]]) -> None:
        entries = list(entries)
        self._names = [operation.name for operation, _ in entries]
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.execute(f"CREATE VIRTUAL TABLE entries USING fts5({', '.join(_WEIGHTS)}, tokenize=porter)")
        rows = ((number, *_columns(*entry)) for number, entry in enumerate(entries))
        slots = ", ?" * len(_WEIGHTS)
        self._database.executemany(f"INSERT INTO entries(rowid, {', '.join(_WEIGHTS)}) VALUES (?{slots})", rows)

    def search(self, query: str) -> list[int]:
        """The positions of the entries that have any of the words, best first."""
        terms = list(dict.fromkeys(_terms(query[:1000]).split()))
        pairs = [term for term in terms if len(term) > 1 or not _UNSPACED.match(term)]
        terms = ([term for term in pairs if term not in _FILLER] or terms)[:MAX_QUERY_TERMS]
        if not terms:
            return []
        # Terms hold only letters and digits, and are quoted, so none can act as syntax.
        phrases = [f'"{term}"' for term in terms]
        phrases += [f'"{term}"*' for term in terms if len(term) >= 3 or _UNSPACED.match(term)]
        alike = {other for group in _ALIKE if not group.isdisjoint(terms) for other in group}
        phrases += [f'name: "{other}"' for other in sorted(alike)]
        weights = ", ".join(map(str, _WEIGHTS.values()))
        found = self._database.execute(
            f"SELECT rowid, bm25(entries, {weights}) FROM entries WHERE entries MATCH ? ORDER BY 2, 1",
            (" OR ".join(phrases),),
        ).fetchall()
        asked = alike.union(map(singular, terms))

        def sharpened(row: tuple[int, float]) -> float:
            """Of `list_orders` and `list_order_refunds`, "list orders" means the one with nothing left over."""
            words = nouns(self._names[row[0]])
            return row[1] * (1 + 2 * (sum(word in asked for word in words) / max(1, len(words))) ** 2)

        return [number for number, _ in (*sorted(found[:_RERANKED], key=sharpened), *found[_RERANKED:])]


def _columns(operation: Operation, catalog: Catalog) -> Iterator[str]:
    fields = {parameter.name for parameter in operation.parameters}
    for schema in operation.schemas:
        fields.update(_field_names(schema, catalog.schemas, 2))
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
    schema = resolved(schema, definitions)
    properties = resolved(schema.get("items", schema), definitions).get("properties", {})
    yield from properties
    for child in properties.values() if depth > 1 else ():
        if "items" in child:  # the records of a page
            yield from _field_names(child, definitions, depth - 1)
