"""All that an app's scripts say of its API."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from har_to_tools.javascript.call_sites import sent_from
from har_to_tools.javascript.calls import Sent
from har_to_tools.javascript.evaluator import Evaluator
from har_to_tools.javascript.graphql import graphql_calls
from har_to_tools.javascript.nexacro import Application, Transaction
from har_to_tools.javascript.script import Script, ancestors, field
from har_to_tools.protocols.graphql import GraphQLCall

_BASE = re.compile(rb"(?:https?://[\w.:-]+|[\w./-]{0,60}\b(?:api|rest|graphql|gql)\b)[\w./-]{0,60}$")
_NAMES_BASE = re.compile(r"api|backend|endpoint|graphql|server|gateway", re.I)
_MENTION = re.compile(rb"""[.`"']([A-Za-z_$][\w$]+)""")


@dataclass
class Reading:
    sent: list[Sent]
    graphql: list[GraphQLCall]
    transactions: list[Transaction]
    bases: list[str]  # texts that may say where the API is, the commonest first


def read_scripts(page: str, scripts: Iterable[Script]) -> Reading:
    by_url = {script.url: script for script in sorted(scripts, key=lambda script: script.url)}
    evaluator = Evaluator(by_url)
    sent = dict.fromkeys(one for script in by_url.values() for one in sent_from(script, evaluator))
    # Bundlers cannot drop a method that nothing calls, and such a one is often for a route that is long gone.
    mentioned = {name for script in by_url.values() for name in _MENTION.findall(script.source)}
    return Reading(
        [one for one in sent if not one.member or one.member.encode() in mentioned],
        graphql_calls(by_url.values()),
        list(Application(page, by_url.values()).transactions()),
        [text for text, _ in Counter(text for script in by_url.values() for text in _bases(script)).most_common()],
    )


def _bases(script: Script) -> Iterable[str]:
    """Another origin counts only under a name such as `apiUrl`: scripts are full of links and defaults."""
    for literal in script.literals(_BASE):
        text = script.literal(literal)
        holders = islice(ancestors(literal), 2)
        names = (script.text(field(one, "key") or field(one, "name") or field(one, "left"))[:80] for one in holders)
        if "://" not in text or re.search(r"//api\.|/(api|graphql)\b", text) or any(map(_NAMES_BASE.search, names)):
            yield text
