"""Words that programmers put in paths and on buttons, as opposed to words that users type."""

from har_to_tools.words.caching import name_cache
from har_to_tools.words.splitting import is_version, singular, split_words, wordset
from har_to_tools.words.verbs import POSSIBLE_WRITE_VERBS, READ_NOUNS, READ_VERBS, READ_VERBS_WITH_OBJECT, WRITE_VERBS

# Path segments that only say where the API is.
_API_PREFIXES = wordset("api apis rest ajax json rpc public internal private ui web backend svc services -")
# Words that may appear where an id could, but are not ids: `/users/me`.
RESERVED_WORDS = (
    WRITE_VERBS
    | POSSIBLE_WRITE_VERBS
    | READ_VERBS
    | READ_VERBS_WITH_OBJECT
    | READ_NOUNS
    | wordset(
        """me my mine self current all any default recent active inactive pending archived deleted draft open
        closed completed failed public private shared popular top first last next previous random bulk batch
        export download validate check test health ping login auth settings preferences profile by for of with
        name id slug uid key email used unused unread available enabled disabled own related template form
        index raw full simple source destination password permissions roles tags types actions events to from
        whoami available featured upcoming overdue expired trending starred assigned online system global"""
    )
)
PERSON_NOUNS = wordset(
    """user member customer person employee staff author owner contact account patient student admin
    administrator assignee profile client collaborator follower u"""
)
ORGANISATION_NOUNS = wordset("org organization organisation tenant workspace realm company")
# Common nouns of software, and the small words that join them.
_SOFTWARE_NOUNS = wordset(
    """a an the and or in on at as is not no yes ok this that selected more other about advanced general basic
    access account action activity address admin administrator agent alert alias analytics announcement answer
    api app application approval article asset assignment attachment attribute audit authentication
    authorization automation avatar backfill backup badge balance bank billing binding board body book booking
    bookmark branch brand bucket budget build bundle business cache calendar call campaign card cart case
    catalog category certificate channel chat class client cluster code collection column comment company
    component concurrency configuration connection connector console consumer contact container content context
    contract conversation cost country coupon course credential credit cron currency customer daily database
    dataset date day deadline definition delivery department dependency deployment dept description device diff
    directory discount doc document domain editor employee endpoint engine entity entry environment error event
    exception exchange execution expense extension external facet feature feed feedback field file flag flow
    folder follower following format function gateway graphql group header help home hook host hour identity
    image inbox incident input instance integration interval inventory invitation invoice issue item job label
    language layout lead ledger level library license limit line link locale location maintenance manage
    management manager map mapping media member membership menu message method metric migration milestone mode
    model module monitor month monthly namespace navigation network news node note notice notification number
    oauth object offer operation operator option order org organization output owner package panel parameter
    partner path payment payout people permission person phone photo picture pipeline plan platform plugin
    policy pool port post preference price pricing priority privacy product project promotion property provider
    pull quantity question queue quota quote range rate rating reaction receipt record reference region
    registry relation release reminder repo repository request reservation resource response return revenue
    review revision role room route row rule sale schedule scope score screen script secret section security
    segment seller server service session setting setup sheet shipment shipping shop site snapshot staff stage
    step stock storage store stream structure subscriber subscription supplier support survey table tag target
    task tax team tenant term text theme thread ticket time title token tool topic transaction translation type
    unit url user value variable variant vendor volume warehouse warning webhook week weekly widget wiki word
    work worker workflow workspace year zone now changes again item items without into per only"""
)
_COMMON_WORDS = RESERVED_WORDS | _SOFTWARE_NOUNS | _API_PREFIXES | PERSON_NOUNS


@name_cache
def is_api_prefix(segment: str) -> bool:
    """Whether the path segment only says where the API is: `api`, `rest`, `v2`."""
    return not segment or segment.lower() in _API_PREFIXES or is_version(segment)


@name_cache
def is_reserved(segment: str) -> bool:
    """Whether the segment is a name that APIs reserve, and so not an id: `me`, `search`, `by-name`, `importErrors`."""
    words = split_words(segment)
    if not words or segment.startswith(("_", "$", "@")):
        return True
    return words[0] in RESERVED_WORDS and all(map(is_common_word, words[1:]))


def is_software_noun(word: str) -> bool:
    """Whether software uses the word as a noun. A dictionary may list `thread` or `schedule` mostly as a verb."""
    return word in _SOFTWARE_NOUNS


@name_cache
def is_common_word(word: str) -> bool:
    """Whether the word, or its singular, is in one of this module's lists."""
    return word in _COMMON_WORDS or singular(word) in _COMMON_WORDS


@name_cache
def has_only_common_words(name: str) -> bool:
    """Whether every word of the name is a common word."""
    return all(map(is_common_word, split_words(name)))
