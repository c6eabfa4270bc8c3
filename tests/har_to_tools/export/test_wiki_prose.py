"""The prose of the API reference: a spec's markup, links between operations, and blocks of code."""

import json
import re
from functools import cache
from unittest.mock import patch
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from har_to_tools import discover, to_confluence, to_markdown
from har_to_tools.catalog.model import Evidence, Link, Parameter, Response, SecurityScheme, Step
from har_to_tools.cli.main import main
from har_to_tools.export.folder import write_outputs
from har_to_tools.export.text import detail_sentences
from har_to_tools.export.wiki.examples import Example, Examples, Snippet
from har_to_tools.specs.descriptions import clean_description
from tests.support.catalogs import NUMBER, TEXT, catalog, operation, record, ref

FRAGMENTS = ["<script>x</script>", "<style>", "<img src=x>", "![a](b)", "[a](javascript:b)", "[a](http://e.example/a|b)", "[a](https://e.example)", "<a href='//e.example'>", "<ac:link>", "[[Page]]", "[", "](", ")", "www", ".e.example", "&#64;", "@all", "#1", "&lt;b&gt;", "<b>", "</b>", "<code>", "</code>", "<pre>", "<li>", "<ol>", "<br>", "`", "```", "~~~", "|", "\\", "\n", "\n\n", "# ", "*", "**", "_", "]]>", "::include{file=a}", "$a$", "\0", "1. ", "- ", "-", " ", "a", "!", "(", "가"]  # fmt: skip
TEXTS = st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=9).map("".join)
PROSE_TAGS = {"p", "ul", "ol", "li", "pre", "code", "strong", "em", "br", "a"}


def markdown_tree(source):
    return LexborHTMLParser(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(to_markdown(source)))


def confluence_tree(source):
    return ElementTree.fromstring(f'<r xmlns:ac="ac">{to_confluence(source)}</r>')


def described(text):
    return catalog(
        operation("get_it", description=text, response=record(field=TEXT | {"description": text}, last=TEXT))
    )


@cache
def frame(text):
    """Return the elements of both pages that prose cannot make."""
    source = described(text)
    tags = [node.tag for node in (*markdown_tree(source).css("body *"), *confluence_tree(source).iter())]
    return [tag for tag in tags if tag not in PROSE_TAGS]


@given(TEXTS)
@example("<code>a</code><b> </b><code>@all</code>")
@example("www<b>.e.example</b>")
@example("```\n::include{file=a}\n```")
def test_a_description_gives_only_prose_and_links_that_show_their_target(text):
    assert frame(text) == frame("plain")
    page = markdown_tree(described(text))
    for link in page.css("a:not([href^='#get_it'])"):
        assert unquote(link.attrs["href"]) == link.text()
        assert re.match("https?://e.example", link.text())
    page.strip_tags(["code", "a"])
    assert not [mark for mark in ("://", "www.", "@", "#", "]]", "$") if mark in page.text()]  # wikis act on these
    assert "\n::include" not in to_markdown(described(text))


@pytest.mark.parametrize(
    ("text", "markup"),
    [
        ("<p>One <b>two</b>.</p><ul><li><tt>a</tt><li>b</ul>", "<p>One <strong>two</strong>.</p><ul><li><code>a</code></li><li>b</li></ul>"),
        ("Steps:\n\n1. *first*\n\n2. second.", '<p>Steps:</p><ol><li><em>first</em></li><li>second.</li></ol>'),
        ("See [the guide](https://e.example/g), [or](/near).", '<p>See the guide (<a>https://e.example/g</a>), or.</p>'),
        ("A <script>alert(1)</script>cat<img src=x alt=y> - e.g. 1.5!", "<p>A cat - e.g. 1.5!</p>"),
        ("- a\n- b.", "<ul><li>a</li><li>b.</li></ul>"),
    ],
)  # fmt: skip
def test_markup_is_rendered_alike_in_both_formats(text, markup):
    for page in (markdown_tree(described(text)).html, to_confluence(described(text))):
        assert markup in re.sub(r'\n| (href|rel|start)="[^"]*"', "", page)


def test_what_only_looks_like_a_tag_is_kept():
    text = "A List<String> at /<namespace>/snake_case_name, if a < b."
    assert text in markdown_tree(described(text)).text()


def test_a_specs_lists_and_code_reach_the_page_but_tools_get_one_line(tmp_path):
    text = "Lists\nthings.\n\n    * new\n      ones\n    * old\n\n    ```\n    a:\n      b\n    ```".replace(
        "\nt", "\n    t"
    )
    paths = {"/things": {"get": {"description": text, "responses": {}}}}
    (tmp_path / "spec.json").write_text(json.dumps({"openapi": "3.0.3", "info": {}, "paths": paths}))
    result = discover(tmp_path / "spec.json")
    page = markdown_tree(result)
    assert [node.text() for node in page.css("h3 ~ ul li")] == ["new ones", "old"]
    assert page.css_first("h3 ~ pre").text() == "a:\n  b\n"
    assert "\n" not in "".join(detail_sentences(result.operations[0], result))


def test_line_breaks_hide_no_name_or_token():
    assert clean_description("Ask Ann\nLee.\n\nThanks.") == "Ask Ann Lee.\n\nThanks."
    assert "Zk3v9Qx7" not in clean_description("Send\n\nAuthorization: Bearer\n\nZk3v9Qx7Lm2Pw8Rt5Yh1Bn6Cd4Fg0Js")


def test_descriptions_are_shown_wherever_a_schema_has_them():
    fields = record(
        beside=ref("Owner") | {"description": "Beside."},
        state=ref("State"),
        key={"oneOf": [NUMBER | {"description": "Counted."}, TEXT | {"description": "Named."}]},
    )
    responses = [Response(200, 1, {"application/json": fields | {"description": "Body."}}, description="Response.")]
    types = {"Owner": record(a=TEXT) | {"description": "Owner."}, "State": TEXT | {"description": "State."}}
    source = catalog(operation("get_it", responses=responses), schemas=types)
    rows = [[cell.text() for cell in row.css("td")] for row in markdown_tree(source).css("tr")]
    assert ["state", "string State", "", "State."] in rows
    for page in (to_markdown(source), to_confluence(source)):
        assert all(text in page for text in ("Beside.", "Counted. Named.", "Body.", "Response.", "Owner."))


def test_sources_and_steps_are_links_but_a_label_that_spells_a_name_is_not():
    links, parameters = [Link("query", "id", "list_things", "/0/id")], [Parameter("id", "query", TEXT)]
    source = catalog(
        operation("list_things"),
        operation("add", "POST /things", links=links, parameters=parameters, next_steps=[Step("start")]),
        operation("start", "POST /things/start", controls=["From list_things"]),
    )
    targets = [link.attrs["href"] for link in markdown_tree(source).css("h3 ~ p a, h3 ~ table a")]
    assert targets == ["#add", "#start", "#list_things", "#add", "#start"]


def test_the_strongest_evidence_is_the_badge():
    evidence = [Evidence(1, 1, True), Evidence(0, 1, True), Evidence(0, 0, True, True), Evidence(bundled=True)]
    source = catalog(*(operation(f"get_{number}", evidence=known) for number, known in enumerate(evidence)))
    labels = ["seen", "held", "declared", "only in scripts"]
    assert [cell.text() for cell in markdown_tree(source).css_first("table").css("td:nth-child(3)")] == labels
    titles = confluence_tree(source).iterfind(".//{ac}parameter[@{ac}name='title']")
    assert [title.text for title in titles] == labels * 2  # the legend, and then the operations


def test_the_page_opens_with_the_date_and_names_each_place_of_a_credential_once():
    security = {key: SecurityScheme("csrf", "body", key.rstrip("2")) for key in ("token", "token2", "nonce")}
    source = catalog(operation("get_it"), security=security)
    assert "CSRF token in the body `token` or `nonce`." in to_markdown(source)
    assert "Last changed" not in to_markdown(source) + to_confluence(source)
    source.changed_on = "2027-01-02"
    assert all("Last changed on 2027-01-02." in render(source)[:100] for render in (to_markdown, to_confluence))


@settings(max_examples=50)
@given(TEXTS.filter(lambda text: "\0" not in text and "::include" not in text))
@example("a\n```\n]]]>>\n  ````  \n")
def test_a_command_is_copied_exactly(text):
    source = catalog(operation("get_it"))
    with patch.object(Examples, "of", return_value=Example(Snippet(text, "bash"), [], None)):
        markdown, confluence = markdown_tree(source), confluence_tree(source)
    assert markdown.css_first("h3 ~ pre").text() == f"{text}\n"
    assert [node.text for node in confluence.iter("{ac}plain-text-body")][-1] == text


def test_show_prints_the_command_of_the_page(tmp_path, capsys):
    source = catalog(operation("add", "POST /things", body=record(["name"], name=TEXT)))
    write_outputs(source, tmp_path)
    assert main(["show", str(tmp_path), "add"]) == 0
    command = markdown_tree(source).css_first("h3 ~ pre").text()
    assert "curl" in command
    assert f"\n{command}" in capsys.readouterr().out
