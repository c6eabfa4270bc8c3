"""Reads Nexacro's compiled forms: the services that they call, and the other forms that they open."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import urljoin

from har_to_tools.har.nexacro import datasets
from har_to_tools.har.nexacro.model import STRING, Dataset, Format, Payload
from har_to_tools.javascript.evaluator import Evaluator
from har_to_tools.javascript.script import Script, arguments_of
from har_to_tools.javascript.tree import Node
from har_to_tools.javascript.values import GAP, Frame, Value, known_string, texts_of

NEXACRO_LIBRARY_URL = re.compile(r"/nexacro\w*lib/", re.I)
_FORM_NAME = re.compile(rb"[\w:/.-]+\.x(?:fdl|js|adl)(?:\.js)?$")
_TRANSACTION_FUNCTION = r"\w*(?i:transaction|tran|callservice)\w*"
_SERVICE_URL = re.compile(r"\0?(?:\w+::|/)?[\w/.-]*(?:::|/|\.do\b|\.jsp\b)[\w/.-]*(?:\?.*)?")
_UNKNOWN_QUERY_PARAMETER = re.compile(r"[?&][^?&]*\0[^&]*")
_URL_POSITIONS = (1, 0, 2)  # among the arguments; `transaction` has it second, and a wrapper may move it
_FORMAT_POSITION = 7
_FORMATS: dict[str | None, Format] = {"2": "ssv", "3": "json"}


@dataclass(frozen=True)
class Transaction:
    """A call from a form to a service."""

    url: str
    request: Payload
    response: Payload
    sends_changes: bool  # an input dataset is sent with its row changes, as in `in=ds:U`


class NexacroApp:
    """The Nexacro forms among an app's scripts. Relative URLs are resolved against `page_url`."""

    def __init__(self, page_url: str, scripts: Iterable[Script]) -> None:
        self._page_url = page_url
        self._scripts = [script for script in scripts if b"nexacro" in script.source or ".xfdl" in script.url]
        self._evaluator = Evaluator({script.url: script for script in self._scripts})
        self._base_urls: dict[str, str] = {}  # by prefix, which is the `svc` of `svc::users.do`
        self._default_prefix = ""
        for script in self._scripts:
            self._read_prefixes(script)

    def find_form_urls(self) -> Iterator[str]:
        """Yield the URLs of the forms that these scripts open or include."""
        for script in self._scripts:
            for name in map(script.string_value, script.literals_matching(_FORM_NAME)):
                # A bare file name is skipped, because that is how a form names itself.
                is_reference = "::" in name or "/" in name or ".xadl" in name
                if is_reference and (url := self._resolve_url(name.removesuffix(".js") + ".js")):
                    yield url

    def find_transactions(self) -> Iterator[Transaction]:
        """Yield the calls of `transaction`, and of the functions that are named like wrappers of it."""
        for script in self._scripts:
            form_datasets = self._read_datasets(script)
            for call, arguments in self._find_calls(script, _TRANSACTION_FUNCTION, min_arguments=2):
                is_wrapper = script.callee_name(call) != "transaction"
                if transaction := self._read_transaction(arguments, form_datasets, is_wrapper=is_wrapper):
                    yield transaction

    def _read_prefixes(self, script: Script) -> None:
        for _, arguments in self._find_calls(script, "_addService", min_arguments=3):
            name, service_type, base_url, *_ = arguments
            prefix = known_string(name) or ""
            for text in texts_of(base_url):
                self._base_urls[prefix] = urljoin(self._page_url, text.outline.replace(GAP, "")).rstrip("/") + "/"
                if not self._default_prefix and (known_string(service_type) or "").upper() == "JSP":
                    self._default_prefix = prefix

    def _read_transaction(
        self, arguments: tuple[Value, ...], form_datasets: dict[str, Dataset], *, is_wrapper: bool
    ) -> Transaction | None:
        """Read the arguments of a call. Wrappers keep the order of `transaction`: URL, inputs, outputs, variables."""
        strings = [_first_outline(argument) for argument in arguments] + ["", "", ""]
        position = next((index for index in _URL_POSITIONS if _SERVICE_URL.fullmatch(strings[index])), None)
        if position is None:
            return None
        url = self._resolve_url(strings[position].lstrip(GAP), self._default_prefix if is_wrapper else "")
        if not url:
            return None
        input_list, output_list, variable_list, *_ = strings[position + 1 :]
        inputs = re.findall(r"(\w+)=(\w+)(:[UuAa])?", input_list)
        outputs = re.findall(r"(\w+)=(\w+)", output_list)
        variables: dict[str, tuple[str, str | None]] = {
            name: (STRING, "" if GAP in value else value.strip("\"'"))
            for name, value in re.findall(r"(\w+)=(\S*)", variable_list)
        }
        wire_format: Format = "xml"
        if not is_wrapper and len(arguments) > _FORMAT_POSITION:
            wire_format = _FORMATS.get(known_string(arguments[_FORMAT_POSITION]), "xml")

        def dataset(wire_name: str, form_name: str) -> Dataset:
            return Dataset(wire_name, form_datasets[form_name].types if form_name in form_datasets else {})

        request_datasets = [dataset(wire_name, form_name) for wire_name, form_name, _ in inputs]
        response_datasets = [dataset(wire_name, form_name) for form_name, wire_name in outputs]
        return Transaction(
            _UNKNOWN_QUERY_PARAMETER.sub("", url),
            Payload(wire_format, variables, request_datasets),
            Payload(wire_format, {"ErrorCode": ("INT", "0")}, response_datasets),
            sends_changes=any(row_option for _, _, row_option in inputs),
        )

    def _read_datasets(self, script: Script) -> dict[str, Dataset]:
        """Return a form's datasets by name. Each `new Dataset(name)` is followed by `_setContents(columns)`."""
        by_name = {}
        name = ""
        for call, arguments in self._find_calls(script, "Dataset|_setContents", min_arguments=1):
            if script.callee_name(call) == "Dataset":
                name = known_string(arguments[0]) or ""
            elif name:
                contents = script.key(arguments_of(call)[0])
                if payload := datasets.decode(f'<Root><Dataset id="">{contents}</Dataset></Root>'):
                    by_name[name] = payload.datasets[0]
                    name = ""
        return by_name

    def _find_calls(
        self, script: Script, name_pattern: str, *, min_arguments: int
    ) -> Iterator[tuple[Node, tuple[Value, ...]]]:
        """Yield each call of a function with a matching name, and the values of its arguments."""
        for call in script.calls_named(filter(re.compile(name_pattern).fullmatch, script.index.words)):
            if len(arguments_of(call)) >= min_arguments:
                self._evaluator.reset_steps()
                yield call, self._evaluator.evaluate_arguments(call, Frame(script))

    def _resolve_url(self, name: str, default_prefix: str = "") -> str | None:
        """Resolve `prefix::path` or a relative URL. An unknown prefix gives None."""
        prefix, _, path = name.rpartition("::")
        prefix = prefix or default_prefix
        if not prefix:
            return urljoin(self._page_url, name)
        base_url = self._base_urls.get(prefix)
        return base_url + path.lstrip("/") if base_url else None


def _first_outline(value: Value) -> str:
    texts = texts_of(value)
    return texts[0].outline if texts else ""
