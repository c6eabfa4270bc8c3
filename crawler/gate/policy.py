"""Pass or hold? A pure function of the request, the site's rules and the circumstances."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from crawler.gate.markers import is_typed_value
from crawler.gate.sign_in import SignInStep, is_sign_in_step, is_token_refresh
from crawler.gate.triggers import Trigger
from har_to_tools.config.rules import Rule
from har_to_tools.har.request import SAFE_METHODS, Request
from har_to_tools.protocols.registry import recognise
from har_to_tools.safety.classify import classify, values_in
from har_to_tools.safety.messages import classify_message, message_name
from har_to_tools.safety.urls import below, names_a_record, with_segments
from har_to_tools.safety.verdict import Cause, Grade, Verdict

Ground = Literal["read", "allowed", "sign-in", "unsafe", "write", "unknown", "trigger", "denied"]


class Decision(NamedTuple):
    """`trigger`: it is held only on account of who caused it."""

    ground: Ground
    reason: str
    cause: Cause = Cause.PAGE
    grade: Grade = Grade.UNKNOWN
    effect: Literal["", "read", "write"] = ""  # what the user's rule or the control adds to the request itself

    @property
    def passes(self) -> bool:
        return self.ground in ("read", "allowed", "sign-in", "unsafe")


@dataclass(frozen=True)
class Rules:
    allow: tuple[Rule, ...] = ()
    deny: tuple[Rule, ...] = ()
    safe_mode: bool = True
    base: tuple[str, ...] = ()  # the folder that the app lives in; its words say nothing
    tripped: tuple[Rule, ...] = ()  # kinds of request that passed once, and then proved to write


@dataclass(frozen=True)
class Circumstances:
    trigger: Trigger = field(default_factory=Trigger)
    has_passed: bool = False  # this very request, with these values
    gives_a_list: bool = False  # its address has answered with one
    held_after: str = ""  # the label of the control on whose account it was held before
    came_unprompted: bool = False  # it was held before, when the page sent it by itself
    sign_in: SignInStep | None = None
    without_ids: Callable[[list[str]], list[str]] = list  # marks the segments that responses gave as ids


def decide(request: Request, rules: Rules, now: Circumstances) -> Decision:
    cause = now.trigger.cause_of(request)
    _, calls = recognise(request)
    names = [call.name for call in calls]
    if ruled := _by_rule(rules, cause, lambda rule: any(rule.denies(request, name) for name in names)):
        return ruled
    allowing = [next((rule for rule in rules.allow if rule.matches(request, name)), None) for name in names]
    others = (call for call, rule in zip(calls, allowing, strict=True) if not rule)
    verdict = _verdict(below(request, rules.base), now)
    if (rule := next(filter(None, allowing), None)) and all(classify(request, one).permits(cause) for one in others):
        # `POST /api/**` lets deletes through too, and does not make reads of them.
        reads = verdict.grade < Grade.WRITES or (rule.is_narrow and request.method in (*SAFE_METHODS, "POST"))
        return Decision("allowed", f'the rule "{rule.text}" allows it', cause, verdict.grade, "read" if reads else "")
    if not verdict.permits(cause) and now.sign_in and is_sign_in_step(request, now.sign_in):
        return Decision("sign-in", "it is a step of signing in", cause, verdict.grade)
    if verdict.grade > Grade.READS and is_token_refresh(request):
        verdict = Verdict(Grade.READS, "it refreshes the session")
    is_page = "upgrade-insecure-requests" in request.headers
    if verdict.grade is not Grade.CERTAIN and verdict.permits(cause) and not now.has_passed:
        verdict = _after_an_edit(request, now) or verdict
    return _weigh(verdict, cause, now, is_page=is_page)


def decide_message(socket: Request, message: str | bytes, rules: Rules, now: Circumstances) -> Decision:
    """The same for a message on a WebSocket. Rules name it by the method `WS`."""
    trigger, name = now.trigger, message_name(message)
    cause = trigger.then if trigger.link else trigger.cause
    if ruled := _by_rule(rules, cause, lambda rule: rule.denies(socket, name, method="WS")):
        return ruled
    if rule := next(
        (one for one in rules.allow if one.method == "WS" and one.matches(socket, name, method="WS")), None
    ):
        return Decision("allowed", f'the rule "{rule.text}" allows it', cause)
    return _weigh(classify_message(message), cause, now, is_page=False)


def _by_rule(rules: Rules, cause: Cause, applies: Callable[[Rule], bool]) -> Decision | None:
    if rule := next(filter(applies, rules.deny), None):
        return Decision("denied", f'the rule "{rule.text}" denies it', cause)
    if not rules.safe_mode:
        return Decision("unsafe", "safe mode is off", cause)
    if any(map(applies, rules.tripped)):
        return Decision("write", "the tripwire saw one of its kind write", cause, Grade.WRITES, "write")
    return None


def _verdict(request: Request, now: Circumstances) -> Verdict:
    verdict = classify(request)
    if Grade.READS < verdict.grade < Grade.WRITES and (masked := now.without_ids(request.segments)) != request.segments:
        verdict = min(verdict, classify(with_segments(request, masked)))
    if verdict.may_filter and now.gives_a_list:
        return Verdict(Grade.READS, "it filters a list", may_add=True)
    is_socket = request.headers.get("upgrade", "").lower() == "websocket"
    if is_socket and verdict.grade <= Grade.UNCLEAR and not names_a_record(request):
        return Verdict(Grade.READS, "it opens a socket, whose messages are judged one by one")
    return verdict


def _after_an_edit(request: Request, now: Circumstances) -> Verdict | None:
    """A changed field may load choices or filter a list. It may not send its value to a record."""
    kind = now.trigger.kind
    if kind != "search" and is_typed_value(request.url + request.text) and any(map(is_typed_value, values_in(request))):
        return Verdict(Grade.UNKNOWN, "it carries a value that the crawler typed")
    if kind == "field" and request.method in SAFE_METHODS and names_a_record(request) and not now.gives_a_list:
        return Verdict(Grade.SILENT, "it names a record")
    return None


def _weigh(verdict: Verdict, cause: Cause, now: Circumstances, *, is_page: bool) -> Decision:
    grade, by = verdict.grade, _who(now.trigger.label, cause)
    if now.has_passed and grade < Grade.UNKNOWN:
        return Decision(
            "read", verdict.reason if verdict.permits(cause) else "the same request passed before", cause, grade
        )
    if grade is Grade.WRITES:
        return Decision("write", verdict.reason, cause, grade)
    is_by_action = cause >= Cause.OPENER and not now.came_unprompted
    if is_by_action and grade >= (Grade.UNCLEAR if cause is Cause.ACTION else Grade.UNKNOWN):
        return Decision("write", f"it was sent by {by}", cause, grade, "write")
    if grade is Grade.UNKNOWN:
        return Decision("unknown", verdict.reason, cause, grade)
    if not verdict.permits(cause):
        reason = f"it was sent by {by}" + (f", and {verdict.reason}" if grade > Grade.READS else "")
        return Decision("trigger", reason, cause, grade, "write" if cause is Cause.ACTION and not is_page else "")
    # A timer or a retry may send it again when the control is long forgotten.
    if now.held_after and grade is not Grade.CERTAIN and not now.trigger.is_fresh:
        return Decision("trigger", f"it was first sent by {_who(now.held_after, Cause.CONTROL)}", Cause.CONTROL, grade)
    return Decision("read", verdict.reason, cause, grade)


def _who(label: str, cause: Cause) -> str:
    return "a guess" if cause is Cause.GUESS else f'"{label}"' if label.strip() else "a control"
