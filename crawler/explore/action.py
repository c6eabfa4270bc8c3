"""What a scan of a page finds, and the actions that are made from it: open a URL, or use a control."""

from typing import Literal

import msgspec

from har_to_tools.safety.controls import ControlMarkup
from har_to_tools.safety.verdict import Cause

ActionKind = Literal["visit", "click", "submit", "search", "choose", "context", "double", "scroll"]
_SHOWN_LABEL_CHARACTERS = 40


class Control(ControlMarkup):
    """A control, as `scan.js` describes it."""

    kind: ActionKind
    locator: str  # finds the same control again, even after a reload
    shape: str  # its tags and classes, which are the same for the same control in every row
    region: str  # dialog, menu, chrome (the header, sidebar or footer), row or page
    role: str
    nth: int  # its position among identical controls, from 1
    name: str = ""  # its form's action and its id
    url: str = ""  # of a link that a script handles
    opens: bool = False  # it opens a menu, a dialog or a section
    in_form: bool = False  # it is inside a form that writes
    icon: str = ""  # tells one icon from another; it is no evidence of what the control does
    hides_form: bool = False  # it is the heading of a collapsed section that has a form
    is_writing: bool = False  # it submits a form that writes
    is_sign_in: bool = False  # it submits a login form
    is_consent: bool = False  # it belongs to a notice about terms or cookies


class PageLink(ControlMarkup):
    """A link, as `scan.js` describes it."""

    url: str
    shape: str = ""
    in_chrome: bool = False
    in_table: bool = False


class Scan(msgspec.Struct, rename="camel"):
    """What a page shows at one moment."""

    url: str = ""
    title: str = ""
    language: str = ""
    loaded_at: float = 0  # changes only when the document is loaded again
    controls: list[Control] = []
    links: list[PageLink] = []
    notices: dict[str, bool] = {}  # the text of each success notice, and whether it is a toast
    has_overlay: bool = False
    asks_to_sign_in: bool = False
    may_ask_to_sign_in: bool = False  # by its layout alone, so it is still explored


class Action(msgspec.Struct, eq=False):
    """One thing to try. Checkpoints store it."""

    kind: ActionKind
    url: str  # the page to open, or the page that has the control
    label: str
    cause: Cause
    prior: float  # the chance that it shows something new, before anything is learned
    traits: tuple[str, ...]  # what it has in common with other actions; the most specific first
    locator: str = msgspec.field(default="", name="address")
    region: str = ""
    parent: "Action | None" = None  # what must be done on the page to reveal the control
    found_on: str = ""  # the page that has the link
    edit: Literal["", "search", "field"] = ""  # what kind of value it enters, if any
    is_cleared: bool = False  # an "Add" or "Edit" that is known to open a form, and so is safe
    misses: int = 0  # how often its control could not be found
    goal: str = ""  # what it does, to which kind of record; a second action with the same goal is only a variation
    is_tab: bool = False
    has_own_rows: bool = False  # a tab that lists another kind of record, in rows that may look the same

    @property
    def may_write(self) -> bool:
        return self.cause >= Cause.OPENER

    @property
    def submits_a_write(self) -> bool:
        return self.kind == "submit" and self.may_write

    @property
    def effective_cause(self) -> Cause:
        """The cause to give the gate. An "Add" is taken to add something until it has shown a form."""
        return Cause.NAVIGATION if self.is_cleared else self.cause

    @property
    def steps(self) -> list["Action"]:
        """The actions that reveal the control, in order, and then this one."""
        return [*self.parent.steps, self] if self.parent else [self]

    def describe(self) -> str:
        if self.kind == "visit":
            return self.url
        steps = " > ".join(f'{step.kind} "{step.label[:_SHOWN_LABEL_CHARACTERS]}"' for step in self.steps)
        return f"{steps} on {self.url}"
