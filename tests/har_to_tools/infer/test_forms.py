"""What the fields of a form add to the arguments that they filled."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from har_to_tools.catalog.kin import schema_without_kin
from har_to_tools.config.site import Site
from har_to_tools.har.form_fields import FormField, read_fields
from har_to_tools.history.observation import Observation
from har_to_tools.infer.forms.ties import FormTies
from har_to_tools.infer.overrides import Overrides
from har_to_tools.pipeline.read import infer_catalog
from har_to_tools.pipeline.update import update_catalog
from tests.support.hars import ORIGIN, entry, write_har

SCRIPT = """
const modes = [{value: "fast", label: "Fast"}, {value: "careful", label: "Careful"}];
h(Field, {label: "Headline", help: "Shown above the article."}); h(Number, {max: 48});
const states = ["all", "queued", "running", "failed"];
"""
FORM = [
    {"label": "Headline", "help": "Shown above the article.", "isRequired": True, "wasEmpty": True, "maxLength": 80}
    | {"values": ["examplezqxaaaaa"]},
    {"kind": "choice", "values": ["careful"], "initial": ["fast"], "choices": ["fast", "careful"]},
    {"kind": "number", "label": "Hours", "values": ["1"], "initial": ["1"], "minimum": 0, "maximum": 48},
    {"kind": "boolean", "name": "post[pinned]", "values": ["false"], "initial": ["false"]},
    {"kind": "date", "name": "due", "wasEmpty": True},
]
EDITED = [FORM[0] | {"wasEmpty": False}, *FORM[1:]]
BODY = {"post": {"title": "examplezqxaaaaa", "pace": "careful", "hours": 1, "pinned": False, "due": None, "rev": 1}}
APP = entry("GET /app.js", SCRIPT, media="text/javascript")


def sent(target, body, form=FORM, **options):
    return entry(target, body=body, _held=True, _form=form, **options)


def body_of(operation):
    return next(iter(operation.body.values()))


def test_a_form_describes_the_arguments_that_it_filled(catalog_of, tmp_path):
    body = body_of(catalog_of(APP, sent("POST /api/posts", BODY)).operations[0])
    assert body["required"] == ["post"]
    assert body["properties"]["post"]["required"] == ["title"]
    assert schema_without_kin(body)["properties"]["post"]["properties"] == {
        "title": {"type": "string", "description": "Headline. Shown above the article.", "maxLength": 80}
        | {"x-source": "form", "x-expected": True},
        "pace": {"type": "string", "enum": ["careful", "fast"], "default": "fast", "x-source": "form"},
        "hours": {"type": "number", "description": "Hours", "minimum": 0, "maximum": 48, "default": 1},
        "pinned": {"type": "boolean", "default": False},
        "due": {"type": ["string", "null"], "x-source": "form"},
        "rev": {"type": "number"},
    }
    for name in ("tools.json", "openapi.json"):
        text = (tmp_path / "out" / name).read_text()
        assert "Shown above the article." in text
        assert '"careful"' in text


@pytest.mark.parametrize(
    ("target", "form", "is_required"),
    [
        ("PATCH /api/posts/7", EDITED, False),
        ("POST /api/posts/7", EDITED, False),
        ("PUT /api/posts/7", EDITED, True),
        ("POST /api/posts", EDITED, False),
        ("POST /api/posts/7/status", FORM, True),
    ],
)
def test_a_record_gives_no_default_and_a_partial_update_requires_nothing(catalog_of, target, form, is_required):
    body = body_of(catalog_of(APP, sent(target, BODY, form)).operations[0])
    assert "default" not in json.dumps(body)
    assert ("required" in body) is is_required


def test_what_one_request_did_without_is_not_required(catalog_of):
    catalog = catalog_of(APP, sent("POST /api/posts", BODY), entry("POST /api/posts", body={"post": {"hours": 2}}))
    assert "required" not in json.dumps(body_of(catalog.operations[0]))


def test_a_filter_shows_the_enum_of_its_parameter(catalog_of):
    select = {"kind": "choice", "initial": ["All"], "choices": ["All", "Queued", "Running", "Failed"]}
    catalog = catalog_of(
        APP,
        entry("GET /api/jobs?phase=failed", []),
        entry("GET /api/jobs?phase=failed", [], _form=[select]),
        entry("GET /api/posts?title=news", [], _form=[{"name": "title", "label": "Headline"}]),
    )
    assert catalog.operation("list_jobs").parameters[0].schema["enum"] == ["failed", "queued", "running"]
    assert catalog.operation("list_posts").parameters[0].schema == {"type": "string"}


def test_variables_and_rpc_arguments_are_tied_too(catalog_of):
    query = "mutation AddPost($pace: String, $input: PostInput!) { addPost(input: $input, pace: $pace) { id } }"
    variables = {"pace": "careful", "input": {"title": "examplezqxaaaaa"}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "post.create", "params": [[{"title": "examplezqxaaaaa"}], 5]}
    catalog = catalog_of(APP, sent("POST /graphql", {"query": query, "variables": variables}), sent("POST /rpc", call))
    graphql, rpc = map(body_of, catalog.operations)
    assert graphql["properties"]["input"]["required"] == ["title"]
    assert graphql["properties"]["pace"]["examples"] == ["careful", "fast"]  # an enum here would be enforced
    assert "enum" not in graphql["properties"]["pace"]
    assert "Shown above the article." in json.dumps(rpc)


def test_only_a_list_of_things_to_do_is_required_for_being_alone(catalog_of):
    catalog = catalog_of(
        entry("GET /api/settings", {"links": []}),
        entry("PATCH /api/settings", body={"links": [{"url": "x"}]}),
        entry("PATCH /api/posts", body={"steps": [{"verb": "hide"}]}),
    )
    required = {
        operation.path: body_of(operation).get("required") for operation in catalog.operations if operation.body
    }
    assert required == {"/api/posts": ["steps"], "/api/settings": None}


def test_an_update_requires_the_id_of_its_record_and_not_of_related_ones(catalog_of):
    catalog = catalog_of(
        entry("PATCH /api/pages/7", body={"author_id": 3}),
        entry("POST /api/updatePost", body={"id": 7, "author_id": 3}),
        entry("POST /api/assignPost", body={"id": 7, "author_id": 3}),
    )
    required = {
        operation.name: body_of(operation).get("required")
        for operation in catalog.operations
        if operation.method == "POST"
    }
    assert required == {"update_post": ["id"], "assign_post": ["id", "author_id"]}
    assert "required" not in body_of(next(operation for operation in catalog.operations if operation.method == "PATCH"))


def tied(fields, body):
    ties = FormTies()
    ties.add(fields, {}, body, is_held=True)
    return {keys[1:]: sightings[0].field.label for keys, sightings in ties.sightings.items()}


def test_a_doubtful_tie_is_not_made():
    field = FormField(label="A", values=("examplezqxaaaaa",))
    assert tied([field], {"q": "%examplezqxaaaaa%"}) == {("q",): "A"}
    assert tied([field], {"html": "<p>examplezqxaaaaa</p>"}) == {("html",): "A"}
    assert tied([field], {"title": "examplezqxaaaaa", "slug": "examplezqxaaaaa"}) == {}
    assert tied([field], {"extra": '{"region": "examplezqxaaaaa"}'}) == {}
    assert tied([field], {"args": ["examplezqxaaaaa", 5]}) == {}
    assert tied([field], {"rows": [{"value": "examplezqxaaaaa"}, {"value": "other"}]}) == {}
    assert tied([FormField("number", label="A", values=("1",))], {"page": 1}) == {}
    assert tied([FormField("choice", label="A", choices=("25", "50"))], {"limit": 50}) == {}
    assert tied([FormField(label="City")], {"billing": {"city": ""}, "shipping": {"city": ""}}) == {}


KEYS = st.text("abcdefg", min_size=1, max_size=3)


@settings(max_examples=40)
@given(st.lists(st.lists(KEYS, min_size=1, max_size=4).map(tuple), min_size=1, max_size=6, unique=True))
def test_a_value_leads_to_its_argument_at_any_depth(paths):
    body, fields = {}, []
    for index, path in enumerate(paths):
        holder = body
        for key in path:
            holder = holder.setdefault(key, {})
        holder["text"] = f"examplezqxaaaa{'abcdef'[index]}"
        fields.append(FormField(label=str(index), values=(holder["text"],)))
    assert tied(fields[::-1], body) == {(*path, "text"): str(index) for index, path in enumerate(paths)}


def test_a_broken_form_is_ignored(catalog_of):
    odd = [None, 5, "x", [[]], {}, float("nan"), 1e400, -1, ["²"], ["9" * 5000], "\ud800"]
    names = ["kind", "name", "label", "help", "values", "initial", "choices", "minimum", "maxLength"]
    forms = [*odd, *([field | {name: value} for field in FORM] for name in names for value in odd)]
    assert all(isinstance(read_fields(form), tuple) for form in forms)
    writable = [form for form in forms if not any(word in json.dumps(form) for word in ("NaN", "Infinity", "ud800"))]
    assert catalog_of(*(sent("POST /api/posts", BODY, form) for form in writable)).operations


@pytest.mark.parametrize("runs", ["form form", "form plain", "plain form", "plain form plain"])
def test_what_a_form_showed_stays_across_runs(tmp_path, runs):
    select = {"kind": "choice", "label": "Headline", "choices": ["queued", "running", "failed"]}
    known = None
    for run in runs.split():
        post, jobs = (FORM, [select]) if run == "form" else ([], [])
        entries = [APP, sent("POST /api/posts", BODY, post), entry("GET /api/jobs?phase=failed", [], _form=jobs)]
        catalog, vocabulary = infer_catalog([write_har(tmp_path / "run.har", entries)], Overrides(), None)
        update = update_catalog(known, Observation(catalog, ORIGIN, vocabulary=vocabulary), tmp_path, Site(url=ORIGIN))
        known = update.known
        assert [change for change in update.changes if change.breaking] == []
    phase = known.catalog.operation("list_jobs").parameters[0].schema
    post = body_of(known.catalog.operation("create_post"))["properties"]["post"]
    assert (phase["description"], sorted(phase["enum"])) == ("Headline", ["failed", "queued", "running"])
    assert post["properties"]["pace"]["enum"] == ["careful", "fast"]
    assert post["properties"]["hours"]["description"] == "Hours"
    assert post["properties"]["hours"]["maximum"] == 48
    assert post["required"] == ["title"]
