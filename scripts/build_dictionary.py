"""Build the word lists and the letter model in har_to_tools/words/data.

python -m scripts.build_dictionary DOWNLOADS
"""

import argparse
import gzip
import importlib
import json
import math
import pkgutil
import re
import sys
import tarfile
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from string import ascii_lowercase

from anyascii import anyascii

from har_to_tools.words.lexicon import is_common_word
from har_to_tools.words.spelling import UNSPACED_SCRIPT, plain_words
from scripts.build_glossary import (
    DATA,
    IPADIC,
    ROOT,
    Message,
    ascii_spellings,
    fetch,
    language_of,
    open_debian_package,
    plain,
    read_json,
    read_messages,
    read_readings,
    read_wordnet,
    romaji,
)

BOTOCORE = "botocore==1.45.11"  # for the words of programmers, from the specs of some 400 APIs
FAKER = "faker==40.83.0"
MEDUSA = "@medusajs/dashboard@2.23.1"  # for the words of trade, which the glossary's sources seldom use
LANGUAGES = "en de nl sv da nb fi fr es pt it ro pl cs hu tr id vi ru uk ko zh ja".split()
# Languages that spell alike share a model.
FAMILIES = {
    "english": "en",
    "germanic": "de nl sv da nb",
    "romance": "fr es pt it ro",
    "slavic": "pl cs ru uk",
    "other": "fi hu tr id vi",
    "korean": "ko",
    "chinese": "zh",
}
LEAST_USES = 2
COMMON_IN_LOCALES = 5
COMMONEST_SURNAMES = {"zh_CN": 60, "zh_TW": 40, "ko_KR": 30}  # of one character; the rare ones start too many words


def read_medusa(downloads: Path) -> Iterator[Message]:
    with tarfile.open(fetch(downloads, MEDUSA, ["npm", "pack", "--silent", MEDUSA])[0]) as archive:
        catalogs = {
            found[1]: dict(read_json(json.load(archive.extractfile(member))))
            for member in archive
            if (found := re.fullmatch(r"package/src/i18n/translations/(\w+)\.json", member.name))
        }
    for locale, catalog in sorted(catalogs.items()):
        for key, english in catalogs["en"].items():
            yield Message("medusa", language_of(locale), english, catalog.get(key, ""))


def read_api_words(downloads: Path) -> set[str]:
    """The words that several of the APIs use in their names, or in lower case in their prose."""
    counts: Counter[str] = Counter()
    with zipfile.ZipFile(fetch_wheel(downloads, BOTOCORE)) as wheel:
        for name in wheel.namelist():
            if name.endswith("service-2.json.gz"):
                spec = json.loads(gzip.decompress(wheel.read(name)))
                words = set()
                for path, text in read_json(spec["shapes"]):
                    words.update(plain_words(path), re.findall("(?<= )[a-z]{3,}(?=[ ,])", text))
                counts.update(words)
    return {word for word, count in counts.items() if count >= LEAST_USES and len(word) > 1 and word.isalpha()}


def fetch_wheel(downloads: Path, pin: str) -> Path:
    return fetch(downloads, pin, [sys.executable, "-m", "pip", "download", "--no-deps", pin])[0]


def read_ipadic(downloads: Path, *names: str) -> Iterator[list[str]]:
    with open_debian_package(downloads, IPADIC) as archive:
        for name in names:
            for line in archive.extractfile(f"./usr/share/mecab/dic/ipadic/{name}.csv"):
                yield line.decode("euc-jp").split(",")


def read_names(downloads: Path) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
    """Given names and surnames, each with the locales that have it."""
    sys.path.insert(0, str(fetch_wheel(downloads, FAKER)))
    package = importlib.import_module("faker.providers.person")
    given: dict[str, set[str]] = defaultdict(set)
    surnames: dict[str, set[str]] = defaultdict(set)
    for module in pkgutil.iter_modules(package.__path__):
        provider = importlib.import_module(f"{package.__name__}.{module.name}").Provider
        for attribute, names in vars(provider).items():
            is_given, is_surname = (re.search(f"{part}_(romanized_)?names", attribute) for part in ("first", "last"))
            if not (is_given or is_surname) or not isinstance(names, tuple | list | dict):
                continue
            if attribute == "last_names" and module.name in COMMONEST_SURNAMES:
                names = sorted(names, key=names.get, reverse=True)[: COMMONEST_SURNAMES[module.name]]
            for name in names:
                for spelling in spellings(name.lower(), module.name[:2]):
                    (given if is_given else surnames)[spelling].add(module.name)
    for word, *_, kind, _, _, _, _, _ in read_ipadic(downloads, "Noun.name"):
        if len(word) >= 2 and kind in ("姓", "名"):
            (surnames if kind == "姓" else given)[word].add("ja_JP")
    return given, surnames


def spellings(word: str, language: str) -> set[str]:
    """As it is, and as programmers would write it in ASCII."""
    written = {word} if word.isascii() or language == "ja" else {word, *ascii_spellings(word, {language})}
    if language == "ko" and len(word) > 1:  # anyascii has l for every ㄹ, but one that starts a syllable is r
        written |= {anyascii(word).replace("L", "r").lower()}
    return {words[0] for spelling in written if len(words := plain_words(spelling)) == 1}


def words_of(text: str, language: str) -> Iterator[str]:
    for word in plain(text).split():
        if language == "zh" and not word.isascii():  # most words have two characters
            yield from (word[start : start + 2] for start in range(len(word) - 1))
        elif language == "ja":
            yield from re.findall("[ァ-ヺー]{2,}|[一-鿿]{2,}", word)
        elif language == "ko" and not word.isascii():  # particles are written onto the word
            yield from {word[:2], word[:3]} if len(word) > 1 else ()
        elif len(word) > 1:
            yield word


def count_words(messages: Iterable[Message]) -> dict[str, Counter[str]]:
    """In how many strings each language uses each word. Words that only ever have a capital are names."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    strings = set()
    for message in messages:
        strings.add(("en", message.english, ""))
        if message.language in LANGUAGES[1:]:
            strings.add((message.language, message.translation, message.english))
    in_lower_case = set()
    for language, text, english in strings:
        counts[language].update(set(words_of(text, language)) - set(plain(english).split()))
        in_lower_case.update(plain(" ".join(filter(str.islower, text.split()))).split())
    for language, counted in counts.items():
        for word in list(counted):
            if language != "de" and not UNSPACED_SCRIPT.match(word) and word not in in_lower_case:
                del counted[word]
    return counts


def letter_costs(texts: Iterable[str]) -> str:
    """The cost of each letter after each two, in quarters of a bit, as one character from `0` up."""
    counts: Counter[str] = Counter()
    for text in texts:
        padded = f"``{text}"
        for end in range(3, len(padded) + 1):
            counts.update((padded[end - 3 : end], padded[end - 2 : end], padded[end - 1]))

    def chances(context: str, shorter: list[float]) -> list[float]:
        """Witten-Bell smoothing: the more letters follow a context, the likelier is one not seen there."""
        seen = [counts[context + letter] for letter in ascii_lowercase]
        kinds = 2 * max(1, sum(map(bool, seen)))
        return [(count + kinds * chance) / (sum(seen) + kinds) for count, chance in zip(seen, shorter, strict=True)]

    alone = chances("", [1 / 26] * 26)
    costs = []
    for first, second in product("`" + ascii_lowercase, repeat=2):
        for chance in chances(first + second, chances(second, alone)):
            # Mixed with the plain frequencies, so that the seam between two words is never very costly.
            mixed = 0.96 * chance + 0.04 * alone[len(costs) % 26]
            costs.append(chr(ord("0") + min(70, round(-4 * math.log2(mixed)))))
    return "".join(costs)


def letter_models(by_language: dict[str, set[str]], readings: Iterable[str], english: Iterable[str]) -> dict[str, str]:
    texts = {
        family: {word for language in languages.split() for word in by_language[language]}
        for family, languages in FAMILIES.items()
    }
    texts["abbreviations"] = {word[0] + re.sub("[aeiou]", "", word[1:]) for word in texts["english"]}
    texts["english"] |= set(english)
    texts["japanese"] = {spelling for reading in readings for spelling in romaji(reading)}
    models = {}
    for family, words in texts.items():
        ordered = sorted(word for word in words if re.fullmatch("[a-z]+", word))
        # Programmers run words together, so each is followed by one from elsewhere in the list.
        models[family] = letter_costs(word + ordered[place * 7919 % len(ordered)] for place, word in enumerate(ordered))
    return models


def write_list(name: str, words: Iterable[str]) -> None:
    lines = sorted({word.encode() + b"\n" for word in words})
    size = (DATA / f"{name}.txt").write_bytes(b"".join(lines))
    print(f"{name}.txt: {len(lines)} entries, {size} bytes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("downloads", type=Path, help="a folder outside the repository that keeps the sources")
    downloads = parser.parse_args().downloads
    if downloads.resolve().is_relative_to(ROOT):
        parser.error("the downloads folder must be outside the repository")
    given, surnames = read_names(downloads)
    by_language: dict[str, set[str]] = defaultdict(set)
    messages = [*read_messages(downloads), *read_medusa(downloads)]
    for language, counts in count_words(messages).items():
        for word, count in counts.items():
            # Catalogs use names as examples, and so a name needs more uses to count as a word too.
            is_name = any(spelling in given or spelling in surnames for spelling in spellings(word, language))
            if count >= (4 * LEAST_USES if is_name else 1 if language == "de" else LEAST_USES):
                by_language[language] |= spellings(word, language)
    by_language["en"] |= read_api_words(downloads) - {*given, *surnames}
    nouns = {row[0] for row in read_ipadic(downloads, "Noun", "Noun.verbal", "Noun.adverbal")}
    nouns -= {*given, *surnames}
    pinyin = {anyascii(word).lower() for word in by_language["zh"]}
    by_language["zh"] = {word for word in by_language["zh"] if not word.isascii()}
    words = set().union(*by_language.values(), filter(re.compile("[一-鿿]{2,3}").fullmatch, nouns))
    write_list("words", words)
    write_list("given-names", given)
    write_list("surnames", surnames)
    wordnet = read_wordnet(downloads)
    write_list(
        "common-names",
        (
            name
            for name in {*given, *surnames}
            if len(given.get(name, set()) | surnames.get(name, set())) >= COMMON_IN_LOCALES
            and name not in words
            and not wordnet.uses.get(name)
            and not is_common_word(name)
        ),
    )
    korean = {word for message in messages for word in re.findall("[가-힣]+", message.translation)}
    romanised = {"zh": pinyin, "ko": {spelling for word in korean for spelling in spellings(word, "ko")}}
    models = letter_models(by_language | romanised, read_readings(downloads).values(), wordnet.everyday)
    (DATA / "letters.tsv").write_text("".join(f"{family}\t{costs}\n" for family, costs in sorted(models.items())))


if __name__ == "__main__":
    main()
