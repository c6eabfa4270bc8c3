"""Grade a GET by its path and its query."""

from har_to_tools.har.noise import is_in_asset_directory, is_static_file
from har_to_tools.har.request import Request
from har_to_tools.safety.arguments import ArgumentSummary, is_state_key, key_words, role_of
from har_to_tools.safety.calls import classify_by_name
from har_to_tools.safety.names import (
    AMBIGUOUS_VIEW_NOUNS,
    SAVED_NOUNS,
    SETTING_NOUNS,
    NameKind,
    NameMeaning,
    classify_name,
)
from har_to_tools.safety.urls import (
    ID_SEGMENT,
    SCRIPT_SUFFIX,
    data_parameters,
    is_item_name,
    names_a_record,
    route_segments,
)
from har_to_tools.safety.verdict import Grade, Verdict, most_restrictive
from har_to_tools.safety.write_evidence import COMMAND_KEYS
from har_to_tools.words.lexicon import is_software_noun
from har_to_tools.words.splitting import singular, wordset
from har_to_tools.words.verbs import POSSIBLE_WRITE_VERBS, READ_NOUNS, verb_words

_VERSION_KEYS = ("ver", "rev", "hash")
# A flag that starts with one of these only changes what the response shows: `with_items=1`.
_DISPLAY_FLAG_WORDS = wordset("with show only full all verbose raw detail")
_MAY_SET_A_VALUE = Verdict(Grade.UNCLEAR, "it may set a value on a record")
_ONLY_A_NOUN = Verdict(Grade.SILENT, "nothing shows that it only reads")


def is_page_asset(request: Request) -> bool:
    """Whether it is a script, style, image or template that a page uses, whatever its name."""
    if any(value and key not in _VERSION_KEYS for key, value in data_parameters(request)):  # `/avatar.png?user=5`
        return False
    destination = request.headers.get("sec-fetch-dest")
    is_jsonp = any("callback" in key.lower() for key, _ in request.query)
    if destination in ("script", "style", "font") and not is_jsonp and not any(map(str.isdigit, request.segments)):
        return True
    if not is_static_file(request):
        return False
    # `/cache/clear.js` is a handler with a suffix if a script fetches it or a link opens it. An icon never is.
    is_fetched = (destination == "empty" or "x-requested-with" in request.headers) and request.path.endswith(".js")
    is_navigation = "upgrade-insecure-requests" in request.headers
    if (is_fetched or is_navigation) and not is_in_asset_directory(request):
        return all(classify_name(segment).kind < NameKind.FORM for segment in route_segments(request))
    return True


def classify_named_get(
    names: tuple[str, ...], segments: list[str], arguments: ArgumentSummary, *, is_persisted: bool
) -> Verdict:
    """Grade a GET whose query names the call. `is_persisted` marks a persisted GraphQL operation."""
    verdict = most_restrictive(classify_by_name(name, arguments) for name in names)
    if verdict.grade is Grade.WRITES:
        return verdict
    if is_persisted:  # servers refuse a mutation that is sent by GET
        return Verdict(Grade.READS, "a persisted GraphQL query, sent by GET")
    if verdict.grade < Grade.UNCLEAR and _evidence_of_assignment(segments, NameMeaning(NameKind.NOUN), arguments):
        return _MAY_SET_A_VALUE
    return verdict._replace(grade=min(verdict.grade, Grade.SUSPECT))


def classify_get(segments: list[str], arguments: ArgumentSummary, request: Request) -> Verdict:
    """Grade a GET that is named by its URL alone."""
    if segments[-2:] == [ID_SEGMENT, ID_SEGMENT] and request.segments[-1] in ("0", "1"):  # `/banners/shown/12/0`
        return Verdict(Grade.SUSPECT, "the path sets a value on a record")
    for meaning in map(classify_name, segments):
        if meaning.kind is NameKind.FORM:
            return _classify_form_page(meaning.word, arguments, request)

    meaning = _classify_last_name(segments, arguments, request)
    if evidence := _evidence_of_assignment(segments, meaning, arguments):
        return evidence._replace(grade=Grade.UNCLEAR) if meaning.kind <= NameKind.MAY_READ else evidence
    if meaning.kind is NameKind.UNCLEAR and arguments.has_paging and arguments.only_selects:
        return Verdict(Grade.READS, "its arguments page through a list")
    if meaning.kind >= NameKind.UNCLEAR:
        return Verdict(Grade.UNCLEAR, "its name does not show that it reads")
    for key, value in arguments.values.items():
        if _may_be_verb_parameter(key, value):
            is_record_id = str(value).isdigit() and value not in ("0", "1")
            return Verdict(Grade.UNCLEAR, "a parameter's name may be a verb", may_filter=not is_record_id)
    if meaning.kind is NameKind.READ:
        return Verdict(Grade.READS, f'the name says "{meaning.word}"')
    return _classify_noun_url(meaning, segments, arguments)


def _classify_form_page(verb: str, arguments: ArgumentSummary, request: Request) -> Verdict:
    """Grade a URL that has "edit", "new" or a similar word in its path.

    By convention `/users/5/edit` only shows the form. With values it may apply them, and `/new` may create a draft.
    """
    reason = f'the path says "{verb}"'
    if verb != "edit" or "token" in arguments.roles:
        return Verdict(Grade.SUSPECT, reason)
    if not names_a_record(request) and request.segments and SCRIPT_SUFFIX.search(request.segments[-1]):
        return _ONLY_A_NOUN  # without a record, `edit.php` lists the records
    if not arguments.only_selects:
        return Verdict(Grade.WRITES, f"{reason}, and the query has values")
    return Verdict(Grade.READS, "it shows a form")


def _classify_last_name(segments: list[str], arguments: ArgumentSummary, request: Request) -> NameMeaning:
    """Classify the last segment that is not an id, taking the segments around it into account."""
    name = next((segment for segment in reversed(segments) if segment != ID_SEGMENT), None)
    if name is None:
        return NameMeaning(NameKind.VIEW)
    kind, word = classify_name(name)
    ends_with_id = segments[-1] == ID_SEGMENT
    if ends_with_id and is_item_name(segments, len(segments) - 2):
        return NameMeaning(NameKind.COLLECTION, word)

    follows_id = segments[-2:-1] == [ID_SEGMENT]
    has_record = ID_SEGMENT in segments or bool(arguments.ids)
    applies_to_record = follows_id or (has_record and word not in ("list", "index"))
    if word in AMBIGUOUS_VIEW_NOUNS and len(verb_words(name)) == 1 and applies_to_record and not arguments.has_paging:
        return NameMeaning(NameKind.UNCLEAR, word)
    # `/orders/cancellation/5` has the form `/controller/action/id`.
    if (
        kind is NameKind.NOUN
        and ends_with_id
        and len(segments) > 2
        and classify_name(segments[-3]).kind is NameKind.COLLECTION
    ):
        return NameMeaning(NameKind.UNCLEAR, word)
    # Without a record to act on, `/audit` is not a verb.
    if kind is NameKind.UNCLEAR and is_software_noun(word) and not names_a_record(request):
        return NameMeaning(NameKind.NOUN, word)
    return NameMeaning(kind, word)


def _evidence_of_assignment(segments: list[str], meaning: NameMeaning, arguments: ArgumentSummary) -> Verdict | None:
    """The evidence that the query sets a value: `/tickets/5/priority?value=high`, `/dues?id=5&status=paid`."""
    resource = singular(meaning.word)
    has_resource_id = any(key_words(key)[:-1] in ((), (resource,)) for key in arguments.ids)  # `id`, `due_id`
    applies_to_record = (
        has_resource_id
        or segments[-1:] == [ID_SEGMENT]
        or (ID_SEGMENT in segments and meaning.kind > NameKind.COLLECTION)
    )
    flag_keys = [key for key in arguments.flag_keys if role_of(key) == "value" and not _is_display_flag(key)]
    may_assign = applies_to_record and bool(flag_keys or arguments.content_keys) and not arguments.has_paging

    if may_assign and (arguments.content_keys or any(map(is_state_key, flag_keys))):
        return Verdict(Grade.SUSPECT, "it gives a record a new value")
    if resource in SETTING_NOUNS and arguments.values:
        return Verdict(Grade.SUSPECT, "it gives a setting a new value")
    for key in flag_keys:
        if key in POSSIBLE_WRITE_VERBS and arguments.values[key] in ("1", "true"):
            return Verdict(Grade.SUSPECT, f'a parameter says "{key}"')
    return _MAY_SET_A_VALUE if may_assign else None


def _is_display_flag(key: str) -> bool:
    return not _DISPLAY_FLAG_WORDS.isdisjoint(key_words(key)[:1])


def _may_be_verb_parameter(key: str, value: object) -> bool:
    """Whether the parameter's name may be a command. `?spam=5` and `?storno=1` may be; `?state=failed` is not."""
    if isinstance(value, str) and not value.isdigit() and value.lower() not in ("true", "on", "yes"):
        return False
    words = key_words(key)
    return len(words) == 1 and words[0] not in COMMAND_KEYS and classify_name(key).kind >= NameKind.UNCLEAR


def _classify_noun_url(meaning: NameMeaning, segments: list[str], arguments: ArgumentSummary) -> Verdict:
    """Grade a URL that is named by a noun. It reads if it is a plain URL, or if it filters a list."""
    has_record = ID_SEGMENT in segments or bool(arguments.ids)
    ends_with_id = segments[-1:] == [ID_SEGMENT]
    is_saved_noun = singular(meaning.word) in SAVED_NOUNS
    has_token = "token" in arguments.roles

    if arguments.has_paging:
        is_plain = True
    elif ends_with_id:  # a single record needs no filter or sort order, so it may store them as its own fields
        is_plain = arguments.roles <= {"fields", "technical", "id"}
    else:
        is_login_page = meaning.word == "login" and not has_record  # with a record, it signs in as that user
        is_plain = meaning.kind <= NameKind.COLLECTION or meaning.word in READ_NOUNS or is_login_page
    may_save_arguments = is_saved_noun and arguments.has_functional_roles
    if is_plain and arguments.only_selects and not has_token and not may_save_arguments:
        return Verdict(Grade.READS, "it is the plain URL of a collection, a record or a view", may_add=has_record)

    # `index.php?a=ship&oid=5` is not a list: a front controller accepts any command.
    is_list = meaning.kind <= NameKind.COLLECTION and meaning.word not in ("index", "")
    may_filter = is_list and not (ends_with_id or is_saved_noun or arguments.content_keys)
    may_have_record = has_record or any(str(value).isdigit() for value in arguments.values.values())
    if may_filter and not has_token and (arguments.has_paging or not (may_have_record or arguments.flag_keys)):
        return Verdict(Grade.READS, "it filters a list", may_add=True)
    return _ONLY_A_NOUN._replace(may_filter=may_filter)
