"""The services that Nexacro's compiled forms call, and the further forms that they open."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import urljoin

from tree_sitter import Node

from har_to_tools.har.nexacro import datasets
from har_to_tools.har.nexacro.model import STRING, Dataset, Format, Payload
from har_to_tools.javascript.evaluator import STEPS, Evaluator
from har_to_tools.javascript.script import Script, arguments_of
from har_to_tools.javascript.values import Frame, Value, fixed, texts

RUNTIME = re.compile(r"/nexacro\w*lib/", re.I)
_FORM = re.compile(rb"[\w:/.-]+\.x(?:fdl|js|adl)(?:\.js)?$")
_SERVICE_URL = re.compile(r"\0?(?:\w+::|/)?[\w/.-]*(?:::|/|\.do\b|\.jsp\b)[\w/.-]*(?:\?.*)?")
_FORMATS: dict[str | None, Format] = {"2": "ssv", "3": "json"}


@dataclass(frozen=True)
class Transaction:
    url: str
    sent: Payload
    answered: Payload
    sends_changes: bool


class Application:
    """`page` is where relative addresses start."""

    def __init__(self, page: str, scripts: Iterable[Script]) -> None:
        self._page = page
        self._scripts = [script for script in scripts if b"nexacro" in script.source or ".xfdl" in script.url]
        self._evaluator = Evaluator({script.url: script for script in self._scripts})
        self._prefixes: dict[str, str] = {}
        self._default = ""
        for script in self._scripts:
            for _, (prefix, kind, base, *_) in self._calls(script, "_addService", 3):
                for text in texts(base):
                    self._prefixes[fixed(prefix) or ""] = (
                        urljoin(page, text.outline.replace("\0", "")).rstrip("/") + "/"
                    )
                    self._default = self._default or (
                        fixed(prefix) or "" if (fixed(kind) or "").upper() == "JSP" else ""
                    )

    def forms(self) -> Iterator[str]:
        for script in self._scripts:
            for name in map(script.literal, script.literals(_FORM)):
                # A form also names itself, without its folder.
                if "::" in name or "/" in name or ".xadl" in name:
                    yield from filter(None, [self._located(name.removesuffix(".js") + ".js", "")])

    def transactions(self) -> Iterator[Transaction]:
        for script in self._scripts:
            known = self._datasets(script)
            for call, given in self._calls(script, r"\w*(?i:transaction|tran|callservice)\w*", 2):
                yield from self._transaction(given, known, is_direct=script.callee_name(call) == "transaction")

    def _transaction(
        self, given: tuple[Value, ...], known: dict[str, Dataset], *, is_direct: bool
    ) -> Iterator[Transaction]:
        """Wrappers keep the order of `transaction`: address, inputs, outputs, arguments."""
        words = [next((text.outline for text in texts(one)), "") for one in given] + [""] * 3
        at = next((at for at in (1, 0, 2) if _SERVICE_URL.fullmatch(words[at])), None)
        url = None if at is None else self._located(words[at].lstrip("\0"), "" if is_direct else self._default)
        if at is None or not url:
            return
        inputs = re.findall(r"(\w+)=(\w+)(:[UuAa])?", words[at + 1])
        outputs = re.findall(r"(\w+)=(\w+)", words[at + 2])
        variables: dict[str, tuple[str, str | None]] = {
            name: (STRING, "" if "\0" in value else value.strip("\"'"))
            for name, value in re.findall(r"(\w+)=(\S*)", words[at + 3])
        }

        def renamed(wire: str, local: str) -> Dataset:
            return Dataset(wire, known[local].types if local in known else {})

        form = _FORMATS.get(fixed(given[7]) if is_direct and len(given) > 7 else None, "xml")
        sent = Payload(form, variables, [renamed(wire, local) for wire, local, _ in inputs])
        answered = Payload(form, {"ErrorCode": ("INT", "0")}, [renamed(wire, local) for local, wire in outputs])
        yield Transaction(
            re.sub(r"[?&][^?&]*\0[^&]*", "", url), sent, answered, any(changes for _, _, changes in inputs)
        )

    def _datasets(self, script: Script) -> dict[str, Dataset]:
        """Each `new Dataset(name)` is followed by the `_setContents` that gives its columns."""
        found, name = {}, ""
        for call, given in self._calls(script, "Dataset|_setContents", 1):
            if script.callee_name(call) == "Dataset":
                name = fixed(given[0]) or ""
            elif name:
                contents = script.key(arguments_of(call)[0])
                if payload := datasets.decode(f'<Root><Dataset id="">{contents}</Dataset></Root>'):
                    found[name], name = payload.datasets[0], ""
        return found

    def _calls(self, script: Script, name: str, least: int) -> Iterator[tuple[Node, tuple[Value, ...]]]:
        for call in script.all("call"):
            if re.fullmatch(name, script.callee_name(call)) and len(arguments_of(call)) >= least:
                self._evaluator.steps = STEPS
                yield call, self._evaluator.arguments(call, Frame(script))

    def _located(self, name: str, default: str) -> str | None:
        prefix, _, rest = name.rpartition("::")
        if prefix or default:
            base = self._prefixes.get(prefix or default)
            return base and base + rest.lstrip("/")
        return urljoin(self._page, name)
