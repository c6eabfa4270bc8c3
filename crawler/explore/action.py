"""One thing to try: open a URL, or use a control."""

from typing import Literal

import msgspec

from har_to_tools.safety.controls import Markup
from har_to_tools.safety.verdict import Cause

Kind = Literal["visit", "click", "submit", "search", "choose", "context", "double", "scroll"]


class Control(Markup):
    """A control as `scan.js` describes it."""

    kind: Kind
    address: str
    shape: str
    region: str
    role: str
    nth: int
    name: str = ""
    url: str = ""  # of a link that a script handles
    opens: bool = False
    in_form: bool = False
    is_writing: bool = False
    is_sign_in: bool = False
    is_consent: bool = False


class Link(Markup):
    url: str
    shape: str = ""
    in_chrome: bool = False
    in_table: bool = False


class Scan(msgspec.Struct, rename="camel"):
    url: str = ""
    title: str = ""
    language: str = ""
    loaded_at: float = 0
    controls: list[Control] = []
    links: list[Link] = []
    notices: dict[str, bool] = {}  # the success notices, and whether each floats
    has_overlay: bool = False
    asks_to_sign_in: bool = False


class Action(msgspec.Struct, eq=False):
    kind: Kind
    url: str  # the page to open, or the one that has the control
    label: str
    cause: Cause
    prior: float  # the chance that it shows something new, before anything is learned
    traits: tuple[str, ...]  # what it has in common with other actions; the most specific first
    address: str = ""
    region: str = ""
    parent: "Action | None" = None  # what must be done on the page to bring the control up
    found_on: str = ""  # the page that has the link
    edit: Literal["", "search", "field"] = ""  # what kind of value it enters, if any
    is_cleared: bool = False  # an "Add" or "Edit" that is known to open a form
    misses: int = 0  # how often its control could not be found

    @property
    def may_write(self) -> bool:
        return self.cause >= Cause.OPENER

    @property
    def steps(self) -> list["Action"]:
        return [*(self.parent.steps if self.parent else ()), self]

    def describe(self) -> str:
        return self.url if self.kind == "visit" else f"{' > '.join(map(_named, self.steps))} on {self.url}"


def _named(action: Action) -> str:
    return f'{action.kind} "{action.label[:40]}"'
