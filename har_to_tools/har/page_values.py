"""Names the values in a page or a response that may be tokens.

Inference notes the label under which a recorded page held a token. A call looks up that label in a fresh page.

| Where the value is | Its label |
|---|---|
| An input or a meta tag | `name`, or `form_id.name` |
| Another attribute | `data-csrf` |
| A script, or JSON in an attribute | `settings.nonce`: the variable, then the keys or the function before the value |
| A JSON response | `data.token` |
| The query of a link | `?nonce` |

If different values have the same label, the later ones get `#2`, `#3` and so on.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from har_to_tools.har.bodies import Opaque, parse_json
from har_to_tools.har.request import Request
from har_to_tools.lazy import lazy_pattern

WHOLE_BODY = "body"  # the label of a response that is nothing but the token
_MAX_JSON_DEPTH = 6
_MAX_VALUES = 20_000
_TOKEN = lazy_pattern(r"[\w+/=.:*%|$~-]{1,2048}", re.A)
_IN_SCRIPT = lazy_pattern(
    r"""(?:\b(?:var|let|const)\s{1,4}|\bwindow\.)(?=(?P<variable>[\w$]{1,60})\s{0,4}=)
    |(?<![\w$-])(?P<key>[\w$-]{1,60}+)["']?\]?\s{0,9}
        (?::\s{0,9}\{|[:=(,]\s{0,9}["'`](?=(?P<value>[\w+/\\=.:*%|$~-]{6,2048}+)["'`]))
    |[{}]""",
    re.X | re.A,
)


class PageValues:
    """The values of one page or response, by label."""

    def __init__(self, url: str, text: str) -> None:
        self.by_label: dict[str, str] = {}
        self._links: list[Request] = []
        self._values_by_name: dict[str, set[str]] = {}
        text = text.strip()
        if text.startswith(("{", "[")) and (value := parse_json(text)) is not Opaque.TEXT:
            self._add_json(value, ())
        elif _TOKEN.fullmatch(text.strip('"')):
            self._add(WHOLE_BODY, text.strip('"'))
        else:
            self._add_html(url, text)

    def labels_of(self, value: str) -> list[str]:
        """Return each label under which the value occurs. A mask may be followed by more stars."""
        value = value.rstrip("*")
        labels = [label for label, other in self.by_label.items() if other.rstrip("*") == value]
        pairs = (pair for link in self._links for pair in link.query)
        return labels + sorted({f"?{name}" for name, other in pairs if other.rstrip("*") == value})

    def find(self, label: str, request: Request) -> str:
        """Return the value with this label. A link's token may be for one record, so it must agree with the request."""
        if not label.startswith("?"):
            return self.by_label.get(label, "")
        sent = dict(request.query) | (request.value if isinstance(request.value, dict) else {})
        best_token, best_score = "", (False, -1)
        for link in self._links:
            query = dict(link.query)
            token = query.pop(label[1:], "")
            shared = query.keys() & sent.keys()
            score = (link.path == request.path, len(shared))
            if token and score > best_score and all(query[name] == str(sent[name]) for name in shared):
                best_token, best_score = token, score
        return best_token

    def _add(self, name: str, value: str) -> None:
        if len(self.by_label) >= _MAX_VALUES or not _TOKEN.fullmatch(value):
            return
        values = self._values_by_name.setdefault(name, set())
        if value not in values:
            values.add(value)
            self.by_label[name if len(values) == 1 else f"{name}#{len(values)}"] = value

    def _add_json(self, value: Any, keys: tuple[str, ...]) -> None:
        if isinstance(value, str):
            self._add(".".join(keys), value)
        elif isinstance(value, dict | list) and len(keys) < _MAX_JSON_DEPTH:
            for key, child in value.items() if isinstance(value, dict) else enumerate(value[:1]):
                self._add_json(child, (*keys, str(key)))

    def _add_html(self, url: str, html: str) -> None:
        from selectolax.lexbor import LexborHTMLParser  # imported late, because most recordings have no token

        document = LexborHTMLParser(html)
        form_ids: dict[int, str] = {}
        for form in document.css("form[id]"):
            form_id = form.attrs.get("id") or ""
            if form_id and not any(map(str.isdigit, form_id)):  # a number may be a record's, or change with each load
                form_ids |= {node.mem_id: f"{form_id}." for node in form.css("input")}
        for node in document.css("*"):
            attributes = {name: value for name, value in node.attributes.items() if value}
            if node.tag in ("input", "meta") and (name := attributes.get("name") or attributes.get("id")):
                value = attributes.get("value") or attributes.get("content", "")
                self._add(form_ids.get(node.mem_id, "") + name, value)
            elif node.tag == "script":
                for label, value in _script_values(node.text()):
                    self._add(label, value)
            for name, value in attributes.items():
                if name in ("href", "action") and "?" in value:
                    with suppress(ValueError):  # not a web URL
                        self._links.append(Request("GET", urljoin(url, value)))
                elif "{" in value:
                    for label, inner_value in _script_values(value):
                        self._add(f"{name}.{label}", inner_value)
                elif "-" in name or ":" in name:
                    self._add(name, value)


def _script_values(script: str) -> Iterator[tuple[str, str]]:
    """Yield each quoted value with its label: the variable, the key of the object around it, and its own key."""
    variable = ""
    parents: list[str] = []  # the keys of the open objects; empty for one that has no key
    for match in _IN_SCRIPT.finditer(script):
        if match["variable"]:
            variable = match["variable"]
        elif match["value"]:
            names = (variable, *parents[-1:], match["key"])
            yield ".".join(dict.fromkeys(filter(None, names))), match["value"].replace("\\/", "/")
        elif match[0] == "}":
            del parents[-1:]
        else:
            parents.append(match["key"] or "")
