"""Finds the named calls that the server does not have. An app may ask for those of features that are not installed."""

import re

from msgspec.structs import replace

from har_to_tools.catalog.model import Catalog, Operation
from har_to_tools.catalog.schemas import types_used_by
from har_to_tools.words.splitting import split_words

_CALL = "(command|method|procedure|action|function|operation)"
_NO_SUCH_CALL = re.compile(f"(unknown|no such) {_CALL}|{_CALL} (not found|unknown)")
_JSON_RPC_METHOD_NOT_FOUND = "-32601"


def without_missing_calls(catalog: Catalog, previous: Catalog | None) -> Catalog:
    """Leave out the calls that only ever got "no such method", since their tools could never work.

    One that the folder already has stays, so that the run's health check sees it fail.
    """
    known = {operation.key for operation in previous.operations} if previous else set()
    kept = [operation for operation in catalog.operations if operation.key in known or not _is_missing(operation)]
    if len(kept) in (0, len(catalog.operations)):
        return catalog
    return replace(catalog, operations=kept, schemas=types_used_by(kept, catalog.schemas))


def _is_missing(operation: Operation) -> bool:
    if not operation.binding.call or not operation.responses:
        return False
    return all(
        response.status >= 400 and any(map(_says_no_such_call, response.error_codes))
        for response in operation.responses
    )


def _says_no_such_call(code: str) -> bool:
    return code == _JSON_RPC_METHOD_NOT_FOUND or _NO_SUCH_CALL.fullmatch(" ".join(split_words(code))) is not None
