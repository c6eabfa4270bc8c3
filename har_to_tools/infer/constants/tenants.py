"""Find the path parameters that have one value for the whole app, such as the tenant in `/api/t/{tenant}/orders`."""

from collections.abc import Mapping
from typing import NamedTuple

from har_to_tools.catalog.model import Operation
from har_to_tools.infer.constants.roles import Role, role_of, tenant_noun
from har_to_tools.infer.paths.routes import WILDCARDS, PathParameter, Route
from har_to_tools.infer.paths.segments import PARAMETER
from har_to_tools.infer.response_fields import ResponseFields
from har_to_tools.words.fields import singular_words
from har_to_tools.words.lexicon import is_api_prefix
from har_to_tools.words.sign_in import says_sign_in_or_token
from har_to_tools.words.splitting import is_plural, split_words

_BUILD_PREFIX = ("_next", "data")  # the id of the app's build follows it
_MIN_SHARE_AT_ROOT = 0.5


class _Use(NamedTuple):
    route: Route
    parameter: PathParameter


def find_tenants(operations: Mapping[Route, Operation], responses: ResponseFields) -> dict[Route, dict[str, str]]:
    """Return the value of each such parameter, by route and name."""
    uses_by_prefix: dict[tuple[str, tuple[str, ...]], list[_Use]] = {}
    for route in operations:
        if not route.parameters:
            continue
        indexes = [index for index, segment in enumerate(route.segments) if segment == PARAMETER]
        for index, parameter in zip(indexes, route.parameters, strict=False):
            key = route.endpoint.origin, route.segments[:index]
            uses_by_prefix.setdefault(key, []).append(_Use(route, parameter))

    tenants: dict[Route, dict[str, str]] = {}
    for (_, prefix), uses in uses_by_prefix.items():
        parameters = dict.fromkeys(use.parameter for use in uses)
        values = list(dict.fromkeys(value for parameter in parameters for value in parameter.values))
        is_build = prefix[-2:] == _BUILD_PREFIX
        if not values or (len(values) > 1 and not is_build) or values[0] in WILDCARDS:
            continue
        if is_build or (_is_tenant(prefix, uses, len(operations)) and _is_only_one(values[0], prefix, responses)):
            index = len(prefix)
            gets = (use.route for use in uses if use.route.endpoint.method == "GET")
            read_names = {name for route in gets for name in route.segments[index + 1 : index + 2]}
            for route, parameter in uses:
                if operations[route].effect == "read" or _acts_inside(route, operations[route], index, read_names):
                    tenants.setdefault(route, {})[parameter.name] = values[-1]
    return tenants


def may_act_on_whole(route: Route, operation: Operation, filled_in: int) -> bool:
    """Whether a write names no record and adds none, so that a tenant would be its target: `POST /reboot?server=a`.

    `filled_in` is the number of its path parameters that are constants.
    """
    if operation.effect == "read" or names_a_record(route, filled_in):
        return False
    has_body = any(
        body.items or (body.record and len(body.record.properties) > 1) for body in route.endpoint.bodies.values()
    )
    is_creation = any(map(is_plural, split_words(route.segments[-1])[-1:])) if route.segments else False
    return operation.destructive or not (has_body or (is_creation and route.endpoint.bodies))


def names_a_record(route: Route, filled_in: int) -> bool:
    """Whether an id in the path, the query or the body says which record the route is about."""
    records = (root.record for root in (route.endpoint.query, *route.endpoint.bodies.values()) if root.record)
    has_id = any(role_of(name) is Role.ID for record in records for name in record.properties)
    return has_id or len(route.parameters) > filled_in


def _is_tenant(prefix: tuple[str, ...], uses: list[_Use], route_count: int) -> bool:
    """Whether the parameter is named like a tenant, or else starts the paths of most of the API."""
    inner = [use for use in uses if len(use.route.segments) > len(prefix) + 1 or use.route.endpoint.call.name]
    if not inner:
        return False
    parameter = uses[0].parameter
    if tenant_noun(parameter.name) or (prefix and tenant_noun(prefix[-1])):
        return True
    is_at_root = all(map(is_api_prefix, prefix)) and not parameter.values[0].isdigit()
    return is_at_root and len(inner) > 1 and len(inner) >= _MIN_SHARE_AT_ROOT * route_count


def _is_only_one(value: str, prefix: tuple[str, ...], responses: ResponseFields) -> bool:
    """Whether no response lists other tenants beside this one."""
    for endpoint, shape in responses.holding(value):
        lists_tenants = tenant_noun(shape.name) or (bool(prefix) and endpoint.segments == prefix)
        if lists_tenants and len(shape.values) > 1:
            return False
    return True


def _acts_inside(route: Route, operation: Operation, index: int, read_names: set[str]) -> bool:
    """Whether a write is about something in the tenant. `DELETE /orgs/{org}` and `/orgs/{org}/close` are about it.

    `read_names` are the segments that follow the tenant in a GET.
    """
    inner = route.segments[index + 1 :]
    if says_sign_in_or_token(route.endpoint.call.name or "".join(inner[-1:])):
        return True
    if not inner:
        return bool(route.endpoint.call.name) and not tenant_noun("_".join(singular_words(route.endpoint.call.name)))
    if may_act_on_whole(route, operation, filled_in=1):
        return False
    return len(inner) > 1 or inner[0] in read_names or any(map(is_plural, split_words(inner[0])))
