"""Guesses from related operations: what is guessed, what is not, and that a guess never hardens."""

import random

import pytest
from jsonschema import Draft202012Validator

from har_to_tools import to_openapi, to_tools
from har_to_tools.catalog.kin import is_guessed_response, without_kin
from har_to_tools.catalog.model import Binding, Evidence, Link, Parameter, Response
from har_to_tools.catalog.schemas import EXPECTED
from har_to_tools.catalog.signature import arguments_of
from har_to_tools.client.arguments import bind_arguments
from har_to_tools.export.fields import request_format, response_format
from har_to_tools.export.wiki.markdown import to_markdown
from har_to_tools.files import as_json
from har_to_tools.history.diff import diff
from har_to_tools.infer.overrides import Overrides
from har_to_tools.merge.expected import require_expected
from har_to_tools.merge.kin import step
from har_to_tools.merge.widening import widen_parameter_schema
from har_to_tools.pipeline.assemble import apply_overrides
from tests.support.catalogs import NUMBER, TEXT, catalog, operation, record, ref
from tests.support.hars import convert_entries, entry

JSON = "application/json"
TIME = {"type": "string", "format": "date-time"}
STATE = {"type": "string", "enum": ["open", "paid"]}
ORDER = record(["id"], id=NUMBER, title=TEXT, state=STATE, total=NUMBER, created_at=TIME, note={})


def add_kin(sources):
    return step.add_kin(require_expected(sources))


def array(items):
    return {"type": "array", "items": items}


def scripted(name, target, *, has_body=False, query=(), **fields):
    """An operation that only a script shows."""
    parameters = [Parameter(key, "query", {}) for key in query]
    parameters += [Parameter(part[1:-1], "path", TEXT, True) for part in target.split("/") if "{" in part]
    found = operation(name, target, evidence=Evidence(bundled=True), parameters=parameters, **fields)
    found.body = found.body or ({JSON: {}} if has_body else {})
    return found


def shop(*more):
    return catalog(
        operation("list_orders", "GET /orders", response=record(data=array(ref("Order")), count=NUMBER)),
        operation("get_user", "GET /users/{user_id}", response=record(data=record(id=NUMBER, title=TEXT, age=NUMBER))),
        *more,
        schemas={"Order": ORDER},
    )


def held_create():
    body = record(title=TEXT | {"description": "Title.", "default": "x", EXPECTED: True}, note=TEXT, user_id=NUMBER)
    return operation("create_order", "POST /orders", body=body, evidence=Evidence(held=1))


def guessed_response(guessed, name):
    responses = list(filter(is_guessed_response, guessed.operation(name).responses))
    return responses[0].content[JSON] if responses else None


def schemas_of(guessed, name):
    return {argument.name: argument.schema for argument in arguments_of(guessed.operation(name), guessed)}


@pytest.mark.parametrize(
    "target",
    ["GET /orders/{id}", "POST /orders", "PATCH /orders/{id}", "POST /order/update", "GET /orders/by-name/{name}"],
)
def test_a_response_is_the_record_in_the_envelope_of_other_details(target):
    guessed = add_kin(shop(scripted("it", target)))
    assert guessed_response(guessed, "it")["properties"] == {"data": ref("Order")}


@pytest.mark.parametrize(
    "target",
    [
        "DELETE /orders/{id}",
        "PUT /orders/{id}",
        "POST /orders/{id}/ship",
        "PATCH /orders",
        "GET /v2/orders/{id}",
        "GET /jobs/orders/{id}",
    ],
)
def test_no_response_is_guessed_for_other_calls_or_other_records(target):
    assert guessed_response(add_kin(shop(scripted("it", target))), "it") is None


@pytest.mark.parametrize("response", [Response(204, 1), Response(200, 1, {JSON: record(ok=TEXT)})])
def test_no_response_is_guessed_where_such_writes_return_no_record(response):
    seen = operation("update_user", "PATCH /users/{id}", responses=[response])
    assert guessed_response(add_kin(shop(seen, scripted("it", "PATCH /orders/{id}"))), "it") is None


def test_empty_lists_and_null_fields_get_the_types_of_their_kin():
    empty = operation("of_user", "GET /users/{id}/orders", response=record(data=array({})))
    guessed = add_kin(shop(empty, held_create()))
    assert guessed.operation("of_user").responses[0].content[JSON]["properties"]["data"]["items"] == ref("Order")
    assert guessed.schemas["Order"]["properties"]["note"]["type"] == ["string", "null"]


def test_a_filter_has_the_type_of_its_field():
    names = ("created_at_gte", "filter[state][_eq]", "ids", "total_null", "title_like", "total_label", "limit")
    paged = operation("list_tags", "GET /tags", parameters=[Parameter("limit", "query", NUMBER)])
    schemas = schemas_of(add_kin(shop(paged, scripted("it", "GET /orders/search", query=names))), "it")
    types = ["string", "string", "array", "boolean", "string", "string", "integer"]
    assert [schema["type"] for schema in schemas.values()] == types
    assert schemas["created_at_gte"]["format"] == "date-time"
    assert schemas["filter[state][_eq]"]["enum"] == STATE["enum"]


def test_a_guessed_enum_has_every_value_that_the_field_was_given():
    seen = Parameter("state", "query", TEXT | {"examples": ["returned"]})
    search = operation("search_orders", "GET /orders/search", parameters=[seen])
    guessed = add_kin(shop(search, scripted("it", "GET /users/search", query=["last_order_state"])))
    for schema in (schemas_of(guessed, "search_orders")["state"], schemas_of(guessed, "it")["last_order_state"]):
        assert sorted(schema["enum"]) == ["open", "paid", "returned"]


def test_a_null_field_has_the_type_of_the_name_that_it_ends_with():
    lease = record(period_end=TIME, next_period_end={}, dead_end={})
    guessed = add_kin(shop(operation("get_lease", "GET /leases/{id}", response=lease)))
    fields = guessed.operation("get_lease").responses[0].content[JSON]["properties"]
    assert (fields["next_period_end"]["format"], fields["dead_end"]) == ("date-time", {})


def test_bodies_have_only_the_fields_that_some_write_sets():
    update, unrelated = scripted("update", "PATCH /orders/{id}", has_body=True), record(state=TEXT, reason=TEXT)
    guessed = add_kin(
        shop(
            held_create(),
            update,
            scripted("create_user", "POST /users", has_body=True),
            operation("other_form", "PUT /orders/{id}", body=unrelated),
        )
    )
    assert list(schemas_of(guessed, "update")) == ["id", "title", "note"]
    assert schemas_of(guessed, "update")["title"]["description"] == "Title."
    assert "default" not in schemas_of(guessed, "update")["title"]
    assert list(schemas_of(guessed, "create_user")) == ["title"]
    assert list(schemas_of(guessed, "other_form")) == ["state", "reason"]


def test_searches_share_their_filters_but_not_their_paging():
    search = operation(
        "search", "POST /orders/filter", body=record(where=record(id=NUMBER), page=NUMBER), effect="read"
    )
    count = operation("count", "POST /orders/count", body=record(where=record(title=TEXT)), effect="read")
    schemas = schemas_of(add_kin(shop(search, count)), "count")
    assert {name: list(schema["properties"]) for name, schema in schemas.items()} == {"where": ["title", "id"]}


def test_a_search_filter_is_not_the_type_of_the_field_that_it_filters():
    search = operation("search", "POST /orders/filter", body=record(note=record(any=array(TEXT))), effect="read")
    assert add_kin(shop(search)).schemas["Order"]["properties"]["note"] == {}


def test_a_list_is_guessed_in_an_envelope_named_after_its_records():
    listed = operation("list", "GET /api/taskRuns", response=record(task_runs=array(ORDER), total=NUMBER))
    detail = operation("get", "GET /api/logEntries/{id}", response=record(id=NUMBER, log_level=TEXT))
    guessed = add_kin(catalog(listed, detail, scripted("it", "GET /api/logEntries")))
    assert list(guessed_response(guessed, "it")["properties"]) == ["log_entries", "total"]


def test_an_empty_list_holds_what_the_create_sets_except_secrets():
    create = operation("create", "POST /keys", body=record(name=TEXT, size=NUMBER, password=TEXT))
    guessed = add_kin(catalog(operation("list", "GET /keys", response=array({})), create))
    assert list(guessed.operation("list").responses[0].content[JSON]["items"]["properties"]) == ["name", "size"]


def test_an_unknown_body_has_what_all_like_calls_take():
    def bulk(noun):
        return operation(noun, f"PATCH /{noun}", body=record(["keys"], keys=array(TEXT), **{noun: TEXT}))

    unknown = scripted("it", "PATCH /tags", has_body=True)
    assert list(schemas_of(add_kin(catalog(*map(bulk, ("cats", "dogs", "hens")), unknown)), "it")) == ["keys"]
    assert list(schemas_of(add_kin(catalog(*map(bulk, ("cats", "dogs")), unknown)), "it")) == ["body"]


def test_a_path_parameter_borrows_its_type_and_link():
    link = Link("path", "order_id", "list_orders", "/data/0/id")
    seen = operation("get", "GET /orders/{order_id}", parameters=[Parameter("order_id", "path", NUMBER)], links=[link])
    guessed = add_kin(shop(seen, scripted("it", "GET /charts/{orderId}"), scripted("other", "GET /charts/{id}/x")))
    assert schemas_of(guessed, "it")["orderId"]["type"] == "integer"
    assert [link.pointer for link in guessed.operation("it").links] == ["/data/0/id"]


def test_no_call_is_refused_or_filled_in_for_a_guess():
    guessed = add_kin(shop(held_create(), scripted("replace", "PUT /orders/{id}", has_body=True)))

    def sent(name, arguments):
        return {item.name: value for item, value in bind_arguments(guessed.operation(name), guessed, arguments)}

    (tool,) = to_tools(guessed, search="replace")
    assert tool["inputSchema"]["required"] == ["id", "title"]
    for arguments in ({"id": "a"}, {"id": "a", "user_id": True, "title": [1]}, {"id": "a", "body": [1]}):
        assert sent("replace", arguments) == arguments
    assert sent("create_order", {}) == {}  # only its form requires a title
    assert [item.default for item in arguments_of(guessed.operation("create_order"), guessed)] == [None] * 3


def test_every_output_says_what_is_guessed():
    guessed = add_kin(shop(held_create(), scripted("update", "PATCH /orders/{id}", has_body=True)))
    update = guessed.operation("update")
    written = to_openapi(guessed)["paths"]["/orders/{id}"]["patch"]
    assert written["responses"]["2XX"]["content"][JSON]["schema"]["x-source"] == "kin"
    assert "Guessed from related operations: `title`, `note`, its response." in to_tools(guessed)[-1]["description"]
    assert b"x-source" not in as_json(to_tools(guessed))
    assert b"x-guess" not in as_json([to_tools(guessed), to_openapi(guessed)])
    assert [field.source for field in request_format(update, guessed)] == ["", "kin", "kin"]
    assert response_format(update, guessed)[0]["source"] == "kin"
    page = to_markdown(guessed)
    assert all(text in page for text in ("Guessed response", "Title. Guessed.", "Title. Default: "))


def test_overrides_hide_and_correct_guesses_and_applying_them_again_changes_nothing(tmp_path):
    (tmp_path / "overrides.toml").write_text(
        'hide_fields = ["update.note", "create_order.user_id"]\n[operations.update.arguments.title]\nrequired = true'
    )
    overrides = Overrides.load_from_folder(tmp_path)
    writes = scripted("update", "PATCH /orders/{id}", has_body=True), scripted("put", "PUT /orders/{id}", has_body=True)
    result, _ = apply_overrides(shop(held_create(), *writes), overrides, ())
    assert [(item.name, item.required) for item in arguments_of(result.operation("update"), result)] == [
        ("id", True),
        ("title", True),
    ]
    assert "user_id" not in schemas_of(result, "put")
    assert apply_overrides(result, overrides, ())[0] == result


def test_a_recording_alone_gets_guesses_too(tmp_path):
    entries = [
        entry("GET /api/tags", [{"id": 1, "name": "a"}]),
        entry("POST /api/tags", body={"name": "b"}, _held=True),
    ]
    assert list(guessed_response(convert_entries(tmp_path, entries), "create_tag")["properties"]) == ["id", "name"]


def test_guessed_items_accept_the_nulls_that_a_list_held(tmp_path):
    sample = {"tags": [None], "pets": [], "shop": {"tags": ["a"], "pets": ["b"]}}
    schema = convert_entries(tmp_path, [entry("GET /api/home", sample)]).operations[0].responses[0].content[JSON]
    Draft202012Validator(schema).validate(sample)
    assert schema["properties"]["tags"]["items"] == {"anyOf": [TEXT, {"type": "null"}]}
    assert schema["properties"]["pets"]["items"] == TEXT


def test_a_run_without_the_form_keeps_what_the_form_showed():
    from_form = STATE | {"x-source": "form", "description": "State.", "default": "open", "maxLength": 9}
    assert widen_parameter_schema(from_form, TEXT) == widen_parameter_schema(TEXT, from_form) == from_form
    assert widen_parameter_schema(STATE, TEXT) == TEXT


def random_schema(rng, depth=0):
    if depth == 0 or (depth < 3 and rng.random() < 0.3):
        names = rng.sample(["id", "name", "data", "state", "ids", "state_in", "order", "created_at", "a.b", "a_b"], 3)
        return record(names[: rng.randrange(2)], **{name: random_schema(rng, depth + 1) for name in names})
    nullable = {"anyOf": [ref("Order"), {"type": "null"}]}
    return rng.choice([{}, {}, TEXT, NUMBER, STATE, array({}), array(ref("Order")), ref("Order"), nullable])


@pytest.mark.parametrize("seed", range(40))
def test_guesses_are_valid_and_come_off_without_a_trace(seed):
    rng = random.Random(seed)
    routes = [
        f"{method} /{noun}{tail}"
        for method in ("GET", "POST", "PUT", "PATCH")
        for noun in ("orders", "users")
        for tail in ("", "/{name}", "/search", "/{name}/orders")
    ]
    operations = []
    for number, target in enumerate(rng.sample(routes, 16)):
        found = scripted(f"call_{number}", target, query=rng.sample(["ids", "state", "name_gte"], 1))
        found.effect = "read" if "search" in target else found.effect
        if found.method != "GET":
            found.body = {JSON: rng.choice([{}, ref("Order"), random_schema(rng), random_schema(rng)])}
        if rng.random() < 0.5:
            found.evidence = Evidence(observed=1)
            found.responses = [Response(200, 1, {JSON: rng.choice([random_schema(rng), random_schema(rng, 3)])})]
        operations.append(found)
    plain = catalog(*operations, schemas={"Order": random_schema(rng)})
    before = as_json(plain)
    guessed = add_kin(plain)

    assert guessed != plain
    assert as_json(plain) == as_json(without_kin(guessed)) == before
    assert diff(plain, guessed) == diff(guessed, plain) == []
    for old, new in zip(plain.operations, guessed.operations, strict=True):
        keys = {(item.qualified_name, item.key) for item in arguments_of(old, plain) if item.location != "whole"}
        assert keys <= {(item.qualified_name, item.key) for item in arguments_of(new, guessed)}
    Draft202012Validator.check_schema(to_tools(guessed)[seed % 16]["inputSchema"])


def test_a_create_needs_what_defines_its_record_and_no_call_is_refused_for_it():
    body = record(order_id=NUMBER, user_id=NUMBER, trace_id=TEXT, from_day=TEXT, to_day=TEXT, to_note=TEXT, name=TEXT)
    stored = record(id=NUMBER, name=TEXT, order_id=NUMBER, user_id={"type": ["integer", "null"]})
    known = shop(
        operation("list_users", "GET /users", response=array(record(id=NUMBER))),
        operation("list_loans", "GET /loans", response=array(stored)),
        operation("create_loan", "POST /loans", body=body),
        operation("set_flag", "PUT /flags", body=record(key=TEXT, value=TEXT)),
        operation("set_price", "PUT /price", body=record(currency=TEXT, value=TEXT)),
    )
    guessed = add_kin(known)
    required = {found.name: found.body[JSON].get("required") for found in guessed.operations if found.body}
    assert required == {
        "create_loan": ["order_id", "from_day", "to_day", "name"],
        "set_flag": ["value"],
        "set_price": None,
    }
    bind_arguments(guessed.operation("create_loan"), guessed, {"trace_id": "a"})
    assert without_kin(guessed) == known


@pytest.mark.parametrize("is_record", [False, True])
def test_batches_share_their_options_unless_their_steps_are_records(is_record):
    def batch(name, **words):
        options = {key: TEXT | {"examples": [word]} for key, word in words.items()}
        step = record(op=TEXT, rows=array({}), **options, **{"id": NUMBER} if is_record else {})
        return operation(f"change_{name}", f"PATCH /{name}", body=record(steps=array(step)))

    known = catalog(batch("orders", if_absent="skip", tone="loud"), batch("users", if_absent="fail"), batch("loans"))
    guessed = add_kin(known)
    fields = guessed.operation("change_loans").body[JSON]["properties"]["steps"]["items"]["properties"]
    assert {name: sorted(field["enum"]) for name, field in fields.items() if "enum" in field} == (
        {} if is_record else {"if_absent": ["fail", "skip"]}
    )
    assert without_kin(guessed) == known


@pytest.mark.parametrize(
    ("seen", "sent", "unseen", "guessed"),
    [
        ("createTicket", record(title=TEXT, state=TEXT), "updateTicket", ["id", "title", "state"]),
        ("createTickets", array(record(title=TEXT)), "editTickets", ["id", "title"]),
        ("updateTicket", record(id=NUMBER, title=TEXT), "createTicket", ["title"]),
        ("createTicket", record(title=TEXT, state=TEXT), "deleteTickets", []),
        ("cancelTicket", record(reason=TEXT, refund=TEXT, state=TEXT), "updateTicket", []),
    ],
)
def test_calls_share_their_whole_input_only_as_the_form_of_a_record(seen, sent, unseen, guessed):
    def call(name, **fields):
        return operation(
            name, "POST /rpc", binding=Binding("dispatch", name, {"method": name}, arguments_key="params"), **fields
        )

    blank = array({}) if "items" in sent else {}
    api = catalog(
        call("getTicket", response=record(ticket=record(id=NUMBER, title=TEXT, state=TEXT)), effect="read"),
        call(seen, body=record(input=sent, notify=TEXT)),
        call(unseen, body=record(input=blank)),
    )
    schema = schemas_of(add_kin(api), unseen)["input"]
    assert list(schema.get("items", schema).get("properties", ())) == guessed
