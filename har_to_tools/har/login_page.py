"""Finds the login form in a page."""

from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urljoin

from har_to_tools.har.request import split_url
from har_to_tools.words.sign_in import is_login_form_name, is_sign_in_label
from har_to_tools.words.verbs import verb_words, write_verb

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

_SUBMIT_BUTTON = "input[type=submit i], button:not([type=button i])"
_TEXT_INPUT = "input:not([type]), input[type=text i], input[type=email i]"


class HtmlForm(NamedTuple):
    """A login form as a page shows it."""

    action: str  # an absolute web URL
    username: str  # the names of the fields
    password: str
    inputs: list[str]  # the names of all inputs
    prefilled: dict[str, str]  # the hidden and checked inputs, the selects, and the submit button


def read_login_form(url: str, html: str) -> HtmlForm | None:
    """Return the first login form of the page that is sent to a web URL."""
    from selectolax.lexbor import LexborHTMLParser  # imported late, because most recordings have no login page

    for form in LexborHTMLParser(html).css("form[method=post i]"):
        if _is_login_form(form, split_url(url)[1]):
            with suppress(ValueError):  # not a web URL
                action = urljoin(url, _attribute(form, "action")).partition("#")[0]
                if split_url(action)[0].startswith("http"):
                    inputs = [_attribute(node, "name") for node in form.css("input[name]")]
                    return HtmlForm(action, *_credential_field_names(form), inputs, _prefilled_fields(form))
    return None


def without_parameters(url: str) -> str:
    """Remove the query and `;` parameters. They may hold a session id or a code, and the catalog gets published."""
    return url.partition("?")[0].partition(";")[0]


def _is_login_form(form: "LexborNode", page_path: str) -> bool:
    """Whether the form signs in. One that creates or changes an account has a password field too, but is a write."""
    passwords = form.css("input[type=password i][name]")
    if len(passwords) != 1 or not _attribute(passwords[0], "name"):
        return False
    if _attribute(passwords[0], "autocomplete") == "new-password":
        return False
    action = (form.attrs.get("action") or page_path).partition("?")[0]
    label = _submit_label(form)
    words = tuple(word for word in verb_words(f"{action} {label}") if word not in ("submit", "send"))
    if write_verb(words):
        return False
    is_short = len(form.css(_TEXT_INPUT)) <= 1
    if is_login_form_name(action) or is_login_form_name(label):
        return True
    names = (page_path, _attribute(form, "id"), _attribute(form, "name"))
    return is_short and (any(map(is_login_form_name, names)) or is_sign_in_label(label.strip()))


def _submit_button(form: "LexborNode") -> "LexborNode | None":
    return next(iter(form.css(_SUBMIT_BUTTON)), None)


def _submit_label(form: "LexborNode") -> str:
    button = _submit_button(form)
    if button is None:
        return ""
    return _attribute(button, "value") if button.tag == "input" else button.text()


def _credential_field_names(form: "LexborNode") -> tuple[str, str]:
    """Return the names of the user and password fields. The user field is the last text field before the password."""
    username = ""
    for node in form.css("input"):
        name, input_type = _attribute(node, "name"), _attribute(node, "type").lower() or "text"
        if name and input_type == "password":
            return username, name
        if name and input_type in ("text", "email"):
            username = name
    return username, ""


def _prefilled_fields(form: "LexborNode") -> dict[str, str]:
    fields = {}
    for node in form.css("input[name]"):
        if _attribute(node, "type").lower() == "hidden" or "checked" in node.attrs:
            fields[_attribute(node, "name")] = _attribute(node, "value")
    for node in form.css("select[name]"):
        if options := node.css("option[selected]") or node.css("option"):
            fields[_attribute(node, "name")] = options[0].attrs.get("value", options[0].text()) or ""
    button = _submit_button(form)
    if button is not None and (name := _attribute(button, "name")):
        fields[name] = _attribute(button, "value")
    return fields


def _attribute(node: "LexborNode", name: str) -> str:
    return node.attrs.get(name) or ""
