"""One thing to try: open a URL, or use a control."""

from typing import Literal

import msgspec

from crawler.gate.triggers import Intent

Kind = Literal["visit", "click", "submit", "search", "choose", "context", "double", "scroll"]


class Control(msgspec.Struct, rename="camel"):
    """A control as `scan.js` describes it."""

    kind: Kind
    label: str
    address: str
    shape: str
    region: str
    role: str
    nth: int
    name: str = ""
    hints: list[str] = []
    opens: bool = False
    in_form: bool = False
    is_writing: bool = False
    is_alarming: bool = False
    is_sign_in: bool = False
    is_consent: bool = False


class Link(msgspec.Struct, rename="camel"):
    url: str
    label: str = ""
    shape: str = ""
    in_chrome: bool = False
    in_table: bool = False


class Scan(msgspec.Struct, rename="camel"):
    url: str = ""
    title: str = ""
    loaded_at: float = 0
    controls: list[Control] = []
    links: list[Link] = []
    has_overlay: bool = False
    asks_to_sign_in: bool = False


class Action(msgspec.Struct, eq=False):
    kind: Kind
    url: str  # the page to open, or the one that has the control
    label: str
    intent: Intent
    prior: float  # the chance that it shows something new, before anything is learned
    traits: tuple[str, ...]  # what it has in common with other actions; the most specific first
    address: str = ""
    region: str = ""
    parent: "Action | None" = None  # what must be done on the page to bring the control up
    is_guess: bool = False  # a route that no link led to
    is_cleared: bool = False  # an "Add" or "Edit" that is known to open a form
    misses: int = 0  # how often its control could not be found

    @property
    def steps(self) -> list["Action"]:
        return [*(self.parent.steps if self.parent else ()), self]

    def describe(self) -> str:
        return self.url if self.kind == "visit" else f"{' > '.join(map(_named, self.steps))} on {self.url}"


def _named(action: Action) -> str:
    return f'{action.kind} "{action.label[:40]}"'
