"""The grade of a GET, by its address and its query."""

from har_to_tools.har.noise import is_in_asset_folder, is_static_file
from har_to_tools.har.request import Request
from har_to_tools.safety.arguments import Shape, key_words, names_a_state, role_of
from har_to_tools.safety.calls import by_name
from har_to_tools.safety.signs import COMMANDS
from har_to_tools.safety.urls import ID, SCRIPT, is_singular, names_a_record, own_query, steps_of
from har_to_tools.safety.verdict import Grade, Verdict, worst
from har_to_tools.safety.words import ALSO_VERBS, SETTINGS, STORED, Said, Sense, said_by
from har_to_tools.words.lexicon import is_software_noun
from har_to_tools.words.splitting import singular, wordset
from har_to_tools.words.verbs import MAY_WRITE, READ_NOUNS, verb_words

_VERSIONS = ("ver", "rev", "hash")
_WIDENING = wordset("with show only full all verbose raw detail")


def is_file(request: Request) -> bool:
    """A script, style, image or template that a page uses, whatever its name."""
    if any(value and key not in _VERSIONS for key, value in own_query(request)):  # `/avatar.png?user=5`
        return False
    steps, destination = steps_of(request), request.headers.get("sec-fetch-dest")
    is_jsonp = any("callback" in key.lower() for key, _ in request.query)
    if destination in ("script", "style", "font") and not is_jsonp and not any(map(str.isdigit, request.segments)):
        return True
    if not is_static_file(request):
        return False
    # `/cache/clear.js`, asked for by a script or as a link, is a handler with a suffix. An icon never is.
    is_fetched = (destination == "empty" or "x-requested-with" in request.headers) and request.path.endswith(".js")
    is_called = is_fetched or "upgrade-insecure-requests" in request.headers
    return not is_called or is_in_asset_folder(request) or all(said_by(step).sense < Sense.FORM for step in steps)


def by_named_get(names: tuple[str, ...], steps: list[str], shape: Shape, *, is_persisted: bool) -> Verdict:
    """A GET whose query names the call."""
    verdict = worst(by_name(name, shape) for name in names)
    if verdict.grade is Grade.WRITES:
        return verdict
    if is_persisted:  # servers refuse a mutation by GET
        return Verdict(Grade.READS, "a persisted GraphQL query, sent by GET")
    if verdict.grade < Grade.UNCLEAR and _sets_a_value(steps, Said(Sense.NOUN), shape):
        return Verdict(Grade.UNCLEAR, "it may give a record a value")
    return verdict._replace(grade=min(verdict.grade, Grade.SUSPECT))


def by_address(steps: list[str], shape: Shape, request: Request) -> Verdict:
    """A GET that only its address names."""
    if steps[-2:] == [ID, ID] and request.segments[-1] in ("0", "1"):
        return Verdict(Grade.SUSPECT, "the path gives a record a value")
    if form := next((said for said in map(said_by, steps) if said.sense is Sense.FORM), None):
        return _form_page(form, shape, request)
    said = _last_name(steps, shape, request)
    if sign := _sets_a_value(steps, said, shape):
        return sign._replace(grade=Grade.UNCLEAR) if said.sense <= Sense.MAY_READ else sign
    if said.sense is Sense.UNCLEAR and shape.pages and shape.only_selects:
        return Verdict(Grade.READS, "its arguments page through a list")
    if said.sense >= Sense.UNCLEAR:
        return Verdict(Grade.UNCLEAR, "its name does not show that it reads")
    if key := next((key for key, value in shape.values.items() if _may_be_a_verb(key, value)), None):
        names_one = str(shape.values[key]).isdigit() and shape.values[key] not in ("0", "1")
        return Verdict(Grade.UNCLEAR, "a parameter's name may be a verb", may_filter=not names_one)
    if said.sense is Sense.READ:
        return Verdict(Grade.READS, f'the name says "{said.word}"')
    return _by_noun(said, steps, shape)


def _last_name(steps: list[str], shape: Shape, request: Request) -> Said:
    """What the last name of the address says, where it stands."""
    name = next((step for step in reversed(steps) if step != ID), None)
    if name is None:
        return Said(Sense.VIEW)
    said, is_before_id = said_by(name), steps[-1] == ID
    if is_before_id and is_singular(steps, len(steps) - 2):
        return said._replace(sense=Sense.COLLECTION)
    is_of_a_record = steps[-2:-1] == [ID] or (said.word not in ("list", "index") and (ID in steps or bool(shape.ids)))
    if said.word in ALSO_VERBS and len(verb_words(name)) == 1 and is_of_a_record and not shape.pages:
        return said._replace(sense=Sense.UNCLEAR)
    if said.sense is Sense.NOUN and is_before_id and len(steps) > 2 and said_by(steps[-3]).sense is Sense.COLLECTION:
        return said._replace(sense=Sense.UNCLEAR)  # `/orders/cancellation/5` has the form `/controller/action/id`
    if said.sense is Sense.UNCLEAR and is_software_noun(said.word) and not names_a_record(request):
        return said._replace(sense=Sense.NOUN)  # with no record to act on, `/audit` is no verb
    return said


def _by_noun(said: Said, steps: list[str], shape: Shape) -> Verdict:
    has_record, is_record = ID in steps or bool(shape.ids), steps[-1:] == [ID]
    is_kept, has_token = singular(said.word) in STORED, "token" in shape.roles
    if shape.pages:
        is_plain = True
    elif is_record:  # a record has no use for a filter or an order, unless it takes them as its own
        is_plain = shape.roles <= {"fields", "plumbing", "id"}
    else:  # with a record, `login` signs in as that user
        is_plain = (
            said.sense <= Sense.COLLECTION or said.word in READ_NOUNS or (said.word == "login" and not has_record)
        )
    if is_plain and shape.only_selects and not has_token and not (is_kept and shape.roles - {"plumbing"}):
        return Verdict(Grade.READS, "it is the plain address of a collection, a record or a view", may_add=has_record)
    # `index.php?a=ship&oid=5` is no list: a front controller takes whatever it is given.
    is_a_list = said.sense <= Sense.COLLECTION and said.word not in ("index", "")
    is_filtered = is_a_list and not (is_record or is_kept or shape.content)
    has_record |= any(str(value).isdigit() for value in shape.values.values())
    if is_filtered and not has_token and (shape.pages or not (has_record or shape.switches)):
        return Verdict(Grade.READS, "it filters a list", may_add=True)
    return Verdict(Grade.SILENT, "nothing shows that it only reads", may_filter=is_filtered)


def _form_page(form: Said, shape: Shape, request: Request) -> Verdict:
    """By convention `/users/5/edit` shows the form. With values it may apply them, and `/new` may make a draft."""
    reason = f'the path says "{form.word}"'
    if form.word != "edit" or "token" in shape.roles:
        return Verdict(Grade.SUSPECT, reason)
    if not names_a_record(request) and request.segments and SCRIPT.search(request.segments[-1]):
        return Verdict(Grade.SILENT, "nothing shows that it only reads")  # with no record, `edit.php` lists them
    if not shape.only_selects:
        return Verdict(Grade.WRITES, f"{reason}, and the query has values")
    return Verdict(Grade.READS, "it shows a form")


def _sets_a_value(steps: list[str], said: Said, shape: Shape) -> Verdict | None:
    """`/tickets/5/priority?value=high`, `/dues?id=5&status=paid`."""
    owner = singular(said.word)
    is_own_id = any(key_words(key)[:-1] in ((), (owner,)) for key in shape.ids)
    is_of_a_record = is_own_id or steps[-1:] == [ID] or (ID in steps and said.sense > Sense.COLLECTION)
    switches = [key for key in shape.switches if role_of(key) == "value" and not _widens_the_response(key)]
    doubt = None
    if is_of_a_record and (switches or shape.content) and not shape.pages:
        if shape.content or any(map(names_a_state, switches)):
            return Verdict(Grade.SUSPECT, "it gives a record a value")
        doubt = Verdict(Grade.UNCLEAR, "it may give a record a value")
    if owner in SETTINGS and shape.values:
        return Verdict(Grade.SUSPECT, "it gives a setting a value")
    if verb := next((key for key in switches if key in MAY_WRITE and shape.values[key] in ("1", "true")), None):
        return Verdict(Grade.SUSPECT, f'a parameter says "{verb}"')
    return doubt


def _widens_the_response(key: str) -> bool:
    return not _WIDENING.isdisjoint(key_words(key)[:1])


def _may_be_a_verb(key: str, value: object) -> bool:
    """`?spam=5` and `?storno=1`, but not `?state=failed`."""
    words = key_words(key)
    is_word = isinstance(value, str) and not value.isdigit() and value.lower() not in ("true", "on", "yes")
    return len(words) == 1 and not is_word and words[0] not in COMMANDS and said_by(key).sense >= Sense.UNCLEAR
