"""Pass or hold? A pure function of the request, the site's rules and the circumstances."""

from copy import copy
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from crawler.gate.sign_in import SignInStep, is_sign_in_step, is_token_refresh
from crawler.gate.triggers import Intent, Trigger
from har_to_tools.sites import Rule
from har_to_tools.traffic import (
    PAGING,
    SAFE_METHODS,
    Request,
    Verdict,
    is_plural,
    is_static_file,
    judge,
    judge_message,
    nouns,
    path_words,
    recognise,
    verbs,
)

Ground = Literal["read", "allowed", "sign-in", "unsafe", "write", "unknown", "trigger", "denied"]
_UNLABELLED = "a control"


class Decision(NamedTuple):
    ground: Ground
    reason: str

    @property
    def passes(self) -> bool:
        return self.ground in ("read", "allowed", "sign-in", "unsafe")


@dataclass(frozen=True)
class Rules:
    allow: tuple[Rule, ...] = ()
    deny: tuple[Rule, ...] = ()
    safe_mode: bool = True
    base: tuple[str, ...] = ()  # the folder that the app lives in; its words say nothing


@dataclass(frozen=True)
class Circumstances:
    trigger: Trigger = field(default_factory=Trigger)
    is_new: bool = True  # no such request has passed yet
    held_after: str = ""  # the label of the control on whose account it was held before
    sign_in: SignInStep | None = None
    came_unprompted: bool = False  # it was sent before, with no control that writes behind it


def decide(request: Request, rules: Rules, now: Circumstances) -> Decision:
    _, calls = recognise(request)
    for rule in rules.deny:
        if any(rule.matches(request, call.name) for call in calls):
            return Decision("denied", f'the rule "{rule.text}" denies it')
    if not rules.safe_mode:
        return Decision("unsafe", "safe mode is off")
    allowing = [next((rule for rule in rules.allow if rule.matches(request, call.name)), None) for call in calls]
    others = (call for call, rule in zip(calls, allowing, strict=True) if not rule)
    if any(allowing) and all(judge(request, call).effect == "read" for call in others):
        return Decision("allowed", f'the rule "{next(filter(None, allowing)).text}" allows it')
    verdict = judge(_within(request, rules.base))
    if verdict.effect != "read" and now.sign_in and is_sign_in_step(request, now.sign_in):
        return Decision("sign-in", "it is a step of signing in")
    if verdict.effect != "read" and is_token_refresh(request):
        verdict = Verdict("read", "it refreshes the session")
    if verdict.effect == "unknown" and not now.came_unprompted and now.trigger.intent is Intent.COMMITS:
        return Decision("write", f'it was sent by "{now.trigger.label or _UNLABELLED}"')
    if verdict.effect == "read" and (label := _suspect_control(request, now)) is not None:
        return Decision("trigger", f'it was first seen after "{label or _UNLABELLED}"')
    return Decision(verdict.effect, verdict.reason)


def decide_message(socket: Request, message: str | bytes, rules: Rules, now: Circumstances) -> Decision:
    """The same for a message on a WebSocket. Rules name it by the method `WS`."""
    if rule := next((rule for rule in rules.deny if rule.matches(socket, method="WS")), None):
        return Decision("denied", f'the rule "{rule.text}" denies it')
    if not rules.safe_mode:
        return Decision("unsafe", "safe mode is off")
    if rule := next((rule for rule in rules.allow if rule.method == "WS" and rule.matches(socket, method="WS")), None):
        return Decision("allowed", f'the rule "{rule.text}" allows it')
    verdict = judge_message(message)
    if verdict.effect == "read" and now.is_new and (now.trigger.intent is Intent.COMMITS or now.held_after):
        return Decision("trigger", f'it was first seen after "{now.held_after or now.trigger.label}"')
    return Decision(verdict.effect, verdict.reason)


def _within(request: Request, base: tuple[str, ...]) -> Request:
    if not base or tuple(request.segments[: len(base)]) != base or request.method not in SAFE_METHODS:
        return request
    inner = copy(request)
    inner.segments = ["-"] * len(base) + request.segments[len(base) :]
    return inner


def _suspect_control(request: Request, now: Circumstances) -> str | None:
    """The label of the control that makes an innocent-looking request suspect."""
    trigger = now.trigger
    if not now.is_new or (request.method in SAFE_METHODS and is_static_file(request)):
        return None
    if trigger.intent is Intent.COMMITS or (trigger.intent is Intent.OPENS and _may_apply_values(request)):
        return trigger.label
    is_page = "text/html" in request.headers.get("accept", "")[:10]
    return now.held_after if now.held_after and (is_page or not trigger.is_fresh) else None


def _may_apply_values(request: Request) -> bool:
    """`GET /cart?item=5` after "Add"; not `GET /items?q=a`."""
    last = (path_words(request) or [("",)])[-1]
    is_lookup = is_plural(last[-1]) or verbs.read_verb(last) or verbs.names_a_view(last[-1])
    has_values = any(value and key != "_" and PAGING.isdisjoint(nouns(key)) for key, value in request.query)
    return request.method in SAFE_METHODS and has_values and not is_lookup and not recognise(request)[1][0].name
