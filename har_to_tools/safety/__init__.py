"""Does a request only read? The one answer, for the gate, for probes, for the catalog and for calls.

A request gets a `Grade` from what it shows of itself, and a `Cause` from who sent it. The less a cause is
trusted, the better the grade must be. In reading order:

verdict     grades, causes, and which grade each cause needs
controls    the cause, from a link's or a control's place and markup; `labels` reads its text
requests    the grade of a request: by `gets`, `posts` or `calls`, made worse by `signs` and `statements`
messages    the same for a socket
operations  the effect of an operation in the catalog
tools       whether a call of a read tool still reads

`addresses`, `arguments` and `words` take a request apart for all of these.
"""

from har_to_tools.safety.addresses import ID, below, names_a_record, route_pairs, steps_of, with_segments
from har_to_tools.safety.arguments import is_signature, role_of
from har_to_tools.safety.controls import Markup, cause_of, record_names
from har_to_tools.safety.labels import chooses_language, leaves, searches, signs_in, signs_out
from har_to_tools.safety.messages import classify_message, message_name
from har_to_tools.safety.operations import only_acknowledges
from har_to_tools.safety.requests import classify, own_signs, values_in
from har_to_tools.safety.signs import is_command
from har_to_tools.safety.verdict import Cause, Effect, Grade, Verdict, worst
from har_to_tools.safety.words import Sense, said_by, tells_of_a_change

__all__ = [
    "ID",
    "Cause",
    "Effect",
    "Grade",
    "Markup",
    "Sense",
    "Verdict",
    "below",
    "cause_of",
    "chooses_language",
    "classify",
    "classify_message",
    "is_command",
    "is_signature",
    "leaves",
    "message_name",
    "names_a_record",
    "only_acknowledges",
    "own_signs",
    "record_names",
    "role_of",
    "route_pairs",
    "said_by",
    "searches",
    "signs_in",
    "signs_out",
    "steps_of",
    "tells_of_a_change",
    "values_in",
    "with_segments",
    "worst",
]
