"""Build har_to_tools/words/data from the translation catalogs of open-source apps, WordNet and IPADIC.

python -m scripts.build_glossary DOWNLOADS                    # write the data files
python -m scripts.build_glossary DOWNLOADS --hold-out wagtail # measure on one source, and write nothing
"""

import argparse
import io
import json
import re
import struct
import subprocess
import sys
import tarfile
import unicodedata
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from anyascii import anyascii

from har_to_tools.words.glossary import match_phrases, normalise_text, unit_spans, without_ending
from har_to_tools.words.splitting import singular, wordset

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "har_to_tools/words/data"
JUPYTER_PACKS = """ar-sa ca-es cs-cz da-dk de-de el-gr es-es et-ee fi-fi fr-fr he-il hu-hu hy-am id-id it-it ja-jp
    ko-kr lt-lt nl-nl no-no pl-pl pt-br ro-ro ru-ru tr-tr uk-ua vi-vn zh-cn zh-tw""".split()
WHEELS = {
    "allauth": ["django-allauth==65.23.4"],
    "appbuilder": ["flask-appbuilder==5.3.1"],
    "django": ["django==6.1.4"],
    "django-cms": ["django-cms==5.1.3"],
    "flask-admin": ["flask-admin==2.2.1"],
    "helpdesk": ["django-helpdesk==2.6.1"],
    "horizon": ["horizon==27.0.0"],
    "indico": ["indico==3.3.14"],
    "jupyterlab": [f"jupyterlab-language-pack-{pack}==4.5.post3" for pack in JUPYTER_PACKS],
    "mayan": ["mayan-edms==3.5.11"],  # Apache-2.0; check the licence before moving to another release
    "mezzanine": ["mezzanine==6.1.1"],
    "oscar": ["django-oscar==4.2.1"],
    "superset": ["apache-superset==6.1.0"],
    "trac": ["trac==1.6"],
    "wagtail": ["wagtail==8.1.1"],
}
# The package, and the folder in it that holds a file for each language.
NPM_PACKAGES = {
    "payload": ("@payloadcms/translations@3.94.0", "dist/languages"),
    "umbraco": ("@umbraco-cms/backoffice@18.3.2", "dist-cms/assets/lang"),
}
WORDNET = "wordnet-base=1:3.0-37"
IPADIC = "mecab-ipadic=2.7.0-20070801+main-3"

LONGEST_ENTRY = 32
LONGEST_LABEL = 7  # English words; longer strings align badly
SAME_LANGUAGE = {"no": "nb", "rs": "sr"}
PHRASAL = {
    "logout": "log ?out|sign ?out|log ?off",
    "login": "log ?in|sign ?in|log ?on",
    "signup": "sign ?up",
    "checkout": "check ?out",
    "checkin": "check ?in",
    "rollback": "roll ?back",
    "setup": "set ?up",
    "email": "e ?mail",
}
# A wrong meaning from this list is the costly mistake, so these need more evidence.
LOOKS = wordset("view show details search next previous list open filter")
LOOKS_TOO = LOOKS | wordset("display see find browse preview go back read select choose sort expand collapse")
DETERMINERS = wordset("a an the this these all your my its their any each selected new another")
BEFORE_VERB = wordset("please cannot can could will must should t")

Glossary = dict[str, frozenset[str]]


class Message(NamedTuple):
    source: str
    language: str
    english: str
    translation: str


# Reading the sources


def fetch(downloads: Path, name: str, command: list[str]) -> list[Path]:
    folder = downloads / re.sub(r"[^\w.]+", "-", name).strip("-")
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return sorted(folder.iterdir())


def open_debian_package(downloads: Path, pin: str) -> tarfile.TarFile:
    package = fetch(downloads, pin, ["apt-get", "download", pin])[0]
    unpacked = subprocess.run(["dpkg-deb", "--fsys-tarfile", package], check=True, capture_output=True).stdout
    return tarfile.open(fileobj=io.BytesIO(unpacked))


def read_readings(downloads: Path) -> dict[str, str]:
    """The most common reading, in katakana, of each Japanese word that has a kanji."""
    entries = []
    with open_debian_package(downloads, IPADIC) as archive:
        for name in ("Noun", "Noun.verbal", "Noun.adjv", "Noun.adverbal", "Verb"):
            for line in archive.extractfile(f"./usr/share/mecab/dic/ipadic/{name}.csv"):
                word, _, _, cost, *_, reading, _ = line.decode("euc-jp").split(",")
                if re.search("[一-鿿]", word):
                    entries.append((int(cost), word, reading))
    return {word: reading for _, word, reading in sorted(entries, reverse=True)}


def read_po(data: bytes) -> Iterator[tuple[str, str]]:
    for entry in re.split(r"\n\s*\n", data.decode(errors="replace")):
        if not re.search(r"^#,.*fuzzy", entry, re.M):
            fields = {
                name: re.sub(r"\\[nt]", " ", "".join(re.findall(r'"(.*)"', lines))).replace("\\", "")
                for name, lines in re.findall(r'^(msg\S+) ((?:".*"\s*)+)', entry, re.M)
            }
            yield fields.get("msgid", ""), fields.get("msgstr") or fields.get("msgstr[0]", "")
            if "msgstr[1]" in fields:
                yield fields.get("msgid_plural", ""), fields["msgstr[1]"]


def read_mo(data: bytes) -> Iterator[tuple[str, str]]:
    order = "<" if data[0] == 0xDE else ">"
    count, originals, translations = struct.unpack_from(order + "3I", data, 8)

    def forms(table: int, index: int) -> list[str]:
        length, offset = struct.unpack_from(order + "2I", data, table + 8 * index)
        return data[offset : offset + length].decode(errors="replace").rpartition("\x04")[2].split("\0")

    for index in range(count):
        yield from zip(forms(originals, index), forms(translations, index), strict=False)


def read_json(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict):
        for key, child in value.items():
            yield from read_json(child, f"{path}.{key}")


def read_script(text: str) -> Iterator[tuple[str, str]]:
    """The strings of a module that exports one object. It is read as text, so that no downloaded code runs."""
    section = ""
    for line in text.splitlines():
        if opens := re.fullmatch(r"\s*(\S+): \{", line):
            section = opens[1]
        elif entry := re.fullmatch(r"""\s*(\S+): (['"`])(.*)\2,?""", line):
            unescaped = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), entry[3])
            yield f"{section}.{entry[1]}", unescaped.replace("\\n", " ").replace("\\", "")


def language_of(locale: str) -> str:
    code = re.split(r"[^a-z]", locale)[0]
    return SAME_LANGUAGE.get(code, code)


def read_messages(downloads: Path) -> Iterator[Message]:
    pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", "--ignore-requires-python"]
    for source, pins in WHEELS.items():
        for pin in pins:
            with zipfile.ZipFile(fetch(downloads, pin, [*pip, pin])[0]) as wheel:
                names = set(wheel.namelist())
                for name in sorted(names):
                    found = re.search(r"([^/]+)/LC_MESSAGES/[^/]+\.([pm]o)$", name)
                    # Only the .po file says which entries are fuzzy.
                    if found and (found[2] == "po" or name[:-2] + "po" not in names):
                        for pair in (read_po if found[2] == "po" else read_mo)(wheel.read(name)):
                            yield Message(source, language_of(found[1]), *pair)
    for source, (pin, folder) in NPM_PACKAGES.items():
        catalogs = {}
        with tarfile.open(fetch(downloads, pin, ["npm", "pack", "--silent", pin])[0]) as archive:
            for member in archive:
                if found := re.fullmatch(rf"package/{folder}/([\w-]+)\.(js|json)", member.name):
                    text = archive.extractfile(member).read().decode()
                    catalogs[found[1]] = dict(read_script(text) if found[2] == "js" else read_json(json.loads(text)))
        for locale, catalog in sorted(catalogs.items()):
            for key, english in catalogs["en"].items():
                yield Message(source, language_of(locale), english, catalog.get(key, ""))


_PLACEHOLDER = re.compile(r"%\([^)]*\)[.\d]*[a-z]|%\d+%?|%[sdrif]|\$?\{+[^{}]*\}+|\$t\([^)]*\)")
_MARKUP = re.compile(r"<[^<>]*>|&#?\w+;|\(e?s\)")


@cache
def plain(text: str) -> str:
    return normalise_text(_MARKUP.sub(" ", _PLACEHOLDER.sub(" ", text)))


@cache
def english_words(text: str) -> tuple[str, ...]:
    folded = plain(text)
    for term, spellings in PHRASAL.items():
        folded = re.sub(rf"\b(?:{spellings})\b", term, folded)
    return tuple(folded.split()) if folded.isascii() else ()


def is_translated(message: Message) -> bool:
    english, translation = english_words(message.english), plain(message.translation)
    if message.language == "en" or not english or not translation or len(english) > LONGEST_LABEL:
        return False
    return translation.replace(" ", "") not in (plain(message.english).replace(" ", ""), "".join(english))


# English


@dataclass
class WordNet:
    uses: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))  # in a tagged corpus
    senses: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    everyday: set[str] = field(default_factory=set)  # has a sense outside biology, chemistry and the like
    prose: Counter[str] = field(default_factory=Counter)  # how often the definitions use a word
    irregular: dict[str, str] = field(default_factory=dict)


def read_wordnet(downloads: Path) -> WordNet:
    wordnet = WordNet()
    with open_debian_package(downloads, WORDNET) as archive:

        def lines(name: str) -> list[str]:
            text = archive.extractfile(f"./usr/share/wordnet/{name}").read().decode()
            return [line for line in text.splitlines() if not line.startswith(" ")]

        for name, kind in (("noun", "noun"), ("verb", "verb"), ("adj", "other"), ("adv", "other")):
            for line in lines(f"data.{name}"):
                head, _, definition = line.partition("|")
                fields = head.split()
                wordnet.prose.update(re.findall(r"\b[a-z]+\b", definition))
                for lemma in fields[4 : 4 + 2 * int(fields[3], 16) : 2]:
                    # A capital marks a proper name.
                    if re.fullmatch("[a-z]+", word := lemma.partition("(")[0]):
                        wordnet.senses[word][kind] += 1
                        # WordNet's files on animals, the body, food, nature, plants, states and substances.
                        if int(fields[1]) not in (5, 8, 13, 17, 20, 26, 27):
                            wordnet.everyday.add(word)
        for line in lines("cntlist.rev"):
            key, _, count = line.split()
            word, _, sense = key.partition("%")
            kind = {"1": "noun", "2": "verb"}.get(sense[0], "other")
            if kind in wordnet.senses.get(word, ()):
                wordnet.uses[word][kind] += int(count)
        wordnet.irregular = {line.split()[0]: line.split()[1] for line in lines("verb.exc")}
    return wordnet


def find_commands(messages: list[Message], wordnet: WordNet) -> set[tuple[str, ...]]:
    """The labels that start with a verb. English hides it ("Order number"); Romance infinitives show it."""
    votes: dict[tuple[str, ...], Counter[bool]] = defaultdict(Counter)
    for message in messages:
        words = english_words(message.english)
        if message.language in ("es", "pt", "fr", "gl", "ca") and is_translated(message):
            first = re.sub(r"^(?:se|s|ne pas|no|não) ", "", plain(message.translation)).split()[0]
            infinitive = "(?:er|[^a]ir|[dtv]re|ire)$" if message.language == "fr" else "[aei]r(?:se)?$"
            if message.language != "ca" or re.search(infinitive, first):  # Catalan mostly uses the imperative
                votes[words][bool(re.search(infinitive, first))] += 1
    commands = set()
    for words in {english_words(message.english) for message in messages}:
        if 0 < len(words) <= LONGEST_LABEL:
            senses = wordnet.senses.get(words[0], Counter())
            stem = wordnet.senses.get(re.sub("^(?:un|re|de)", "", words[0]), Counter())
            if senses["verb"] or words[0] in PHRASAL or (not senses and stem["verb"]):
                vote = votes[words]
                has_object = len(words) > 1 and words[1] in DETERMINERS
                if has_object or vote[True] > vote[False] / 2 or (not vote and set(senses) == {"verb"}):
                    commands.add(words)
    return commands


def verb_of(form: str, wordnet: WordNet) -> str | None:
    """The verb of which this is a participle or a past tense."""
    stems = [wordnet.irregular.get(form, "")]
    if found := re.fullmatch("(.{2,})(?:ed|ing)", form):
        stems += [found[1] + "e", found[1]]
    return next((stem for stem in stems if wordnet.senses.get(stem, Counter())["verb"]), None)


def classify_english(messages: list[Message], wordnet: WordNet, commands: set[tuple[str, ...]]) -> dict[str, str]:
    sources: dict[str, set[str]] = defaultdict(set)
    for source, english in {(message.source, message.english) for message in messages}:
        for word in english_words(english):
            sources[word].add(source)
    seen, as_verb, as_noun = Counter(), Counter(), Counter()
    lower_case = Counter(
        word for text in {message.english for message in messages} for word in re.findall(r"\b[a-z]+\b", text)
    )
    for words in {english_words(message.english) for message in messages}:
        seen.update(words)
        for before, word in pairwise(words):
            if before in BEFORE_VERB:
                as_verb[word] += 1
            elif before in DETERMINERS or (len(words) <= 3 and before not in ("to", "and", "or", "not")):
                as_noun[singular(word)] += 1
        if words in commands:
            as_verb[words[0]] += 1
        elif 0 < len(words) <= 3:
            as_noun[singular(words[0])] += 1

    def weigh(word: str) -> str:
        senses, uses = wordnet.senses.get(word, Counter()), wordnet.uses.get(word, Counter())
        weight = {kind: uses[kind] + senses[kind] / 2 for kind in ("noun", "verb", "other")}
        verbs, labels = as_verb[word], as_verb[word] + as_noun[word]
        rest = "other" if weight["other"] > weight["noun"] else "noun"
        if not senses["verb"] and (verbs < (3 if senses else 1) or verbs < labels / 4):
            return rest
        # Labels say more about labels than WordNet's corpus of prose does.
        trust = min(0.8, labels / (labels + 4)) if senses else 1
        share = trust * verbs / max(labels, 1) + (1 - trust) * weight["verb"] / max(sum(weight.values()), 0.5)
        if not weight["noun"] and not weight["other"]:
            return "verb" if share >= 0.85 or as_noun[word] < 3 else "mostly verb"
        if share >= 0.5:
            return "verb" if share >= 0.92 else "mostly verb"
        return "other" if rest == "other" and share < 0.3 else "mostly noun"

    table = {}
    for word in sorted(set(wordnet.senses) | set(seen) | set(wordnet.prose)):
        senses, uses = wordnet.senses.get(word, Counter()), wordnet.uses.get(word, Counter()).total()
        apps, prose = len(sources.get(word, ())), wordnet.prose[word]
        base = singular(word)
        is_plural = base != word and (base in wordnet.senses or seen[base] > 0) and len(base) > 2
        if len(word) < 2 and word != "a":
            continue
        if word in PHRASAL:
            table[word] = "mostly verb" if as_verb[word] > as_noun[word] else "mostly noun"
        elif is_plural and not uses:
            continue
        elif verb_of(word, wordnet) and not senses["verb"] and not senses["noun"]:
            if apps or prose >= 2 or uses:
                table[word] = "other"
        elif apps >= 6 and prose >= 100 and prose > 40 * uses and (not senses or (len(word) <= 3 and prose > 1000)):
            table[word] = "other"  # WordNet uses "the" and "of" all the time, and defines neither
        elif senses:
            rare_but_plain = len(word) >= 6 and word in wordnet.everyday and (prose or not senses["other"])
            if uses or apps >= 2 or (len(word) >= 4 and (senses["verb"] or prose >= 5)) or rare_but_plain:
                table[word] = weigh(word)
        elif len(word) >= 3 and (as_verb[word] or lower_case[word] + lower_case[word + "s"]):
            common = apps >= 3 or seen[word] + seen[word + "s"] >= 8
            if common or (word,) in commands or as_verb[word] >= 2:
                table[word] = "other" if word.endswith(("ed", "ing", "able", "ly")) else weigh(word)

    # A word that is rare in English and common elsewhere ("modifier", "importer") is better left to the glossary.
    abroad = Counter()
    for english, translation in {(m.english, m.translation) for m in messages if is_translated(m)}:
        own = {singular(word) for word in english_words(english)}
        abroad.update(word for word in set(plain(translation).split()) if singular(word) not in own)
    for word in list(table):
        at_home = seen[word] + seen[word + "s"] + wordnet.uses.get(word, Counter()).total()
        if len(sources.get(word, ())) < 4 and abroad[word] > 2 * at_home and wordnet.prose[word] < 100:
            del table[word]
    return table


# Alignment


@dataclass
class Evidence:
    """For one language: what says that a word translates an English one."""

    whole: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))  # one-word labels, by app
    linked: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))  # longer labels
    sure: set[tuple[str, str]] = field(default_factory=set)  # a command's verb, where nothing else was left
    labels: Counter[str] = field(default_factory=Counter)  # how many labels hold the word


def candidates(text: str, language: str) -> dict[str, tuple[int, int]]:
    """The stretches of a translation that could be one word, and where they stand."""
    found = {}
    if language in ("zh", "ja", "th", "km", "lo", "my", "vi"):
        spans = unit_spans(text)
        most = {"zh": 4, "ja": 9, "vi": 2}.get(language, 10)
        for first, (start, _) in enumerate(spans):
            for _, end in spans[first : first + most]:
                piece = text[start:end]
                if language != "vi" and re.search("[ a-z]", piece):
                    break
                if language != "ja" or is_japanese_word(text, start, end):
                    found.setdefault(piece, (start, end))
    else:
        for word in re.finditer(r"\S+", text):
            found.setdefault(without_ending(word[0]), word.span())
    return {piece: span for piece, span in found.items() if len(piece) > 1}


def is_japanese_word(text: str, start: int, end: int) -> bool:
    """Words start and end where the script changes, but kanji compounds also follow each other."""
    piece, before, after = text[start:end], text[start - 1 : start], text[end : end + 1]
    if re.fullmatch("[ァ-ー]+", piece):
        return not re.search("[ァ-ー]", before + after)
    if re.fullmatch("[ぁ-ん]{3,}", piece):
        return not re.search("[ぁ-ん]", before + after)
    return bool(re.fullmatch("[一-鿿]{2,4}|[一-鿿][ぁ-ん]?[一-鿿]?[くぐすつぶむるうきしみりえけげめれ]", piece))


def align(messages: list[Message], language: str, commands: set[tuple[str, ...]]) -> Evidence:
    """Link the words of each label to those of its translation, the pairs that go together most often first."""
    evidence = Evidence()
    whole = set()
    for message in messages:
        words, text = english_words(message.english), without_ending(plain(message.translation))
        if len(words) == 1 and not _PLACEHOLDER.search(message.english):
            whole.add((text, words[0], message.source))
    for text, word, _ in whole:
        if len(text.split()) <= 3:
            evidence.whole[text][word] += 1

    labels = []
    for words, text in sorted({(english_words(m.english), plain(m.translation)) for m in messages}):
        if len(text) <= 80:
            pieces = {piece: span for piece, span in candidates(text, language).items() if piece not in words}
            labels.append((words, text, pieces))
            evidence.labels.update(pieces.keys())
    english_count, together = Counter(), defaultdict(Counter)
    for words, _, pieces in labels:
        for word in set(words):
            english_count[word] += 1
            together[word].update(pieces.keys())

    for words, text, pieces in labels:
        scored = []
        for word in set(words):
            for piece in pieces:
                both = together[word][piece]
                # Dice's coefficient, which alone would overlook the rare translations of a common word.
                dice = 2 * both / (english_count[word] + evidence.labels[piece])
                score = dice + 0.3 * (both - 1) / evidence.labels[piece]
                if word in evidence.whole.get(piece, ()):
                    score += 0.5
                scored.append((-score, -len(piece), piece, word))
        links: dict[str, str] = {}
        rest = text
        for _, _, piece, word in sorted(scored):
            start, end = pieces[piece]
            if word not in links and "\0" not in rest[start:end]:
                links[word] = piece
                rest = rest[:start] + "\0" * (end - start) + rest[end:]
        if words in commands and words[0] not in links:
            # The verb is inside one of the other words, which must not pass for a mere noun.
            links = {words[0]: text} if text in pieces else {}
        for word, piece in links.items():
            evidence.linked[piece][word] += 1
        if words in commands and words[0] in links and len(words) <= 3:
            others_known = all(together[word][piece] >= 2 for word, piece in links.items() if word != words[0])
            if others_known and not re.search(r"[^\0 ]{4}|[\u0e00-\ud7a3]{2}", rest):
                evidence.sure.add((links[words[0]], words[0]))
    return evidence


def attested(evidence: Evidence, acts: set[str]) -> Iterator[tuple[str, str, int]]:
    """Each word with each meaning that is worth keeping, and the weight of the evidence for it."""
    for piece in evidence.whole.keys() | evidence.linked.keys():
        whole, linked = evidence.whole.get(piece, Counter()), evidence.linked.get(piece, Counter())
        weights = {word: 2 * whole[word] + linked[word] for word in whole.keys() | linked.keys()}
        total = max(sum(weights.values()), evidence.labels[piece])
        for word, weight in weights.items():
            share = weight / total
            sure = (piece, word) in evidence.sure
            if word in acts:
                keep = (
                    (whole[word] >= 2 and share >= 0.02)
                    or (whole[word] and share >= 0.08)
                    or (linked[word] >= 2 and share >= (0.08 if sure else 0.25))
                    or (sure and share >= 0.3)
                )
            else:
                keep = (whole[word] and share >= (0.05 if whole[word] >= 2 else 0.2)) or (
                    linked[word] >= 3 and share >= (0.15 if whole or linked[word] >= 10 else 0.4)
                )
            if keep:
                yield piece, word, weight


def build_glossary(
    messages: list[Message], english: dict[str, str], commands: set[tuple[str, ...]], readings: dict[str, str]
) -> tuple[Glossary, Glossary]:
    as_command = Counter(words[0] for words in commands)
    acts = {word for word, kind in english.items() if "verb" in kind or as_command[word] >= 2 or (word,) in commands}
    acts -= LOOKS_TOO
    apps: dict[str, set[str]] = defaultdict(set)
    by_language = defaultdict(list)
    for message in filter(is_translated, messages):
        by_language[message.language].append(message)
        for word in english_words(message.english):
            apps[singular(word)].add(message.source)

    weights: dict[str, Counter[str]] = defaultdict(Counter)
    languages: dict[str, set[str]] = defaultdict(set)
    for language, own in sorted(by_language.items()):
        for piece, word, weight in attested(align(own, language, commands), acts):
            is_word = word in english or singular(word) in english
            left_in_english = piece in english and len(apps.get(piece, ())) >= 4 and weight <= 4
            too_short = len(piece) == 1 and unicodedata.east_asian_width(piece) != "W"
            if is_word and not left_in_english and not too_short and len(piece) <= LONGEST_ENTRY:
                weights[piece][word] += weight
                languages[piece].add(language)

    def worth(piece: str) -> float:
        """What an entry gives for its bytes: the files have a size to keep to."""
        return max(
            weight * len(apps[singular(word)]) * (8 if word in acts or word in LOOKS_TOO else 1)
            for word, weight in weights[piece].items()
        ) / (1 + piece.count(" ") * ("vi" not in languages[piece]))

    glossary = {}
    for piece, terms in weights.items():
        if worth(piece) >= 20:
            # A catalog filed under the wrong language, or a slip in a small one, shows only beside the others.
            least = terms.total() / 25
            glossary[piece] = frozenset(w for w, n in terms.items() if n >= min(least, 4 if w in acts else 8))
    drop_phrases(glossary, acts)

    spelled: dict[str, set[str]] = defaultdict(set)
    for piece, terms in glossary.items():
        if worth(piece) >= 60:
            spellings = ascii_spellings(piece, languages[piece])
            if "ja" in languages[piece] and piece in readings:
                spellings |= romaji(readings[piece])
            for spelling in spellings:
                if spelling not in english and singular(spelling) not in english and len(spelling) <= LONGEST_ENTRY:
                    spelled[spelling] |= terms - glossary.get(spelling, frozenset())
    return glossary, {spelling: frozenset(terms) for spelling, terms in spelled.items() if terms}


def drop_phrases(glossary: Glossary, acts: set[str]) -> None:
    """Longest match lets a phrase hide its words, so it stays only if it says more than they do, and hides no verb."""
    for phrase in sorted(glossary, key=lambda piece: (len(piece), piece)):
        if len(unit_spans(phrase)) > 1:
            terms = glossary.pop(phrase)
            parts = list(match_phrases(phrase, lambda piece: glossary.get(piece, frozenset())))
            said = frozenset().union(*parts)
            if not (len(parts) > 1 and all(parts) and terms <= said):
                only_looks = not terms & acts and terms & LOOKS_TOO
                hidden = [part for part in parts if part and part <= acts] if only_looks else []
                glossary[phrase] = terms.union(*hidden)


def ascii_spellings(piece: str, languages: set[str]) -> set[str]:
    """How programmers spell a word in a URL."""
    script = unicodedata.name(piece[0], "").partition(" ")[0]
    spellings = {anyascii(piece)}
    if script == "LATIN":
        if "de" in languages:
            spellings.add(anyascii(piece.replace("ä", "ae").replace("ö", "oe").replace("ü", "ue")))
        if languages & {"da", "nb"}:
            spellings.add(anyascii(piece.replace("ø", "oe").replace("å", "aa")))
        if languages & {"vi", "tr"}:
            spellings.add(anyascii(piece).replace(" ", ""))
        shortest = 3
    elif (script == "CYRILLIC" and languages & {"ru", "uk", "bg"}) or (script == "CJK" and "zh" in languages):
        shortest = 5
    elif script == "HANGUL":
        # Official romanisation writes a syllable's last consonant as it sounds: "sakje", not "sagje".
        spellings.add(re.sub("[gb](?![a-z]|[AEIOUWY])", lambda last: "kp"[last[0] == "b"], anyascii(piece)))
        shortest = 5
    else:
        return set()  # anyascii gives no vowels for Arabic or Hebrew, and reads Japanese kanji as Chinese
    folded = {normalise_text(re.sub("['`]", "", spelling)) for spelling in spellings}
    return {s for s in folded if len(s) >= shortest and s != piece and (script == "LATIN" or " " not in s)}


def romaji(reading: str) -> set[str]:
    """Hepburn (sakujo), Kunrei (sakuzyo) and the mix that people type (sakujyo), with long vowels and without."""
    # anyascii spells each kana alone, but the small ones change their neighbours.
    hepburn = "".join(kana if kana in "ャュョッ" else anyascii(kana) for kana in reading)
    hepburn = re.sub("i([ャュョ])", lambda small: anyascii(small[1]), hepburn)
    hepburn = re.sub("(sh|ch|j)y", r"\1", hepburn)
    kunrei = re.sub("(sh|ch|j)(?=[auo])", r"\1y", hepburn)
    for sound, spelling in (("sh", "s"), ("ch", "t"), ("j", "z"), ("tsu", "tu"), ("fu", "hu")):
        kunrei = kunrei.replace(sound, spelling)
    spellings = {re.sub("ッ(.)", r"\1\1", s) for s in (hepburn, kunrei, re.sub("j(?=[auo])", "jy", hepburn))}
    spellings |= {re.sub("(?<=[ou])u", "", spelling) for spelling in spellings}
    return {spelling for spelling in spellings if re.fullmatch("[a-z]{5,}", spelling)}


# Output


def write_table(name: str, table: dict[str, str]) -> None:
    """One value a line, then its words. Saying each value once nearly halves the size."""
    groups = defaultdict(list)
    for word, value in sorted(table.items()):
        groups[value].append(word)
    lines = [
        "\t".join([value, *words[start : start + 12]]) + "\n"
        for value, words in sorted(groups.items())
        for start in range(0, len(words), 12)
    ]
    size = (DATA / f"{name}.tsv").write_bytes("".join(lines).encode())
    print(f"{name}.tsv: {len(table)} entries, {size} bytes")


def measure(
    held_out: Iterable[Message], tables: tuple[Glossary, ...], english: dict[str, str], commands: set[tuple[str, ...]]
) -> None:
    """How the glossary reads the one- and two-word labels of an app that it has not seen."""

    def look_up(piece: str) -> frozenset[str]:
        return frozenset().union(*(table.get(piece, ()) for table in tables))

    labels = {
        (message.language, english_words(message.english), plain(message.translation))
        for message in held_out
        if is_translated(message) and len(english_words(message.english)) <= 2
    }
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for language, words, text in sorted(labels):
        terms = frozenset().union(*match_phrases(text, look_up))
        verbs = {term for term in terms - LOOKS_TOO if "verb" in english.get(term, "")}
        if words[0] == "logout":
            kind, recognised = "sign-out", "logout" in terms
        elif words[0] in LOOKS and (len(words) == 1 or words in commands or words[0] in ("next", "previous")):
            kind, recognised = "looking", words[0] in terms or bool(terms & LOOKS_TOO)
        elif words in commands and words[0] not in LOOKS_TOO:
            kind, recognised = "action", words[0] in terms or bool(verbs)
        else:
            continue
        count = counts[kind]
        count.update({"labels": 1, "recognised": recognised, "same word": words[0] in terms, "unknown": not terms})
        if kind == "looking":
            count["with an acting verb too"] += bool(verbs)
        elif terms and not recognised:
            looks = bool(terms & LOOKS_TOO)
            whole = all(match_phrases(text, look_up))
            outcome = ("only looking" if looks else "no verb") + (", all words known" if whole else ", a word unknown")
            count[outcome] += 1
            if whole:
                print(f"  {outcome}: {language} {' '.join(words)!r} {text!r} {sorted(terms)}", file=sys.stderr)
    print(f"{len({language for language, _, _ in labels})} languages")
    for kind, count in sorted(counts.items()):
        total = count.pop("labels")
        print(f"{kind}: {total} labels; " + "; ".join(f"{name} {n} ({n / total:.1%})" for name, n in count.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("downloads", type=Path, help="a folder outside the repository that keeps the sources")
    parser.add_argument("--hold-out", choices=[*WHEELS, *NPM_PACKAGES], help="the source to measure on")
    arguments = parser.parse_args()
    if arguments.downloads.resolve().is_relative_to(ROOT):
        parser.error("the downloads folder must be outside the repository")
    wordnet = read_wordnet(arguments.downloads)
    everything = list(read_messages(arguments.downloads))
    messages = [message for message in everything if message.source != arguments.hold_out]
    commands = find_commands(messages, wordnet)
    english = classify_english(messages, wordnet, commands)
    tables = build_glossary(messages, english, commands, read_readings(arguments.downloads))
    if arguments.hold_out:
        held_out = [message for message in everything if message.source == arguments.hold_out]
        measure(held_out, tables, english, find_commands(held_out, wordnet))
        return
    write_table("english", english)
    for name, table in zip(("glossary", "ascii"), tables, strict=True):
        write_table(name, {piece: " ".join(sorted(terms)) for piece, terms in table.items()})


if __name__ == "__main__":
    main()
