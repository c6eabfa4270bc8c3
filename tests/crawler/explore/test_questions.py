"""Which questions a crawl asks about a read's arguments, and when it stops."""

import json
from types import SimpleNamespace

import pytest

from crawler.explore.questions import Questions
from har_to_tools.catalog.model import Parameter
from har_to_tools.har.own_requests import UNKNOWN_WORD
from har_to_tools.har.request import Request
from tests.support.catalogs import TEXT, operation, record

WORKED = [Request("GET", "http://shop/orders?since=3&limit=5&v=2")]


def read(number):
    known = Parameter("status", "query", TEXT | {"enum": ["a", "b"]})
    parameters = [Parameter("state", "query", {}), Parameter("title", "query", TEXT), known]
    return operation(f"list_{number}", f"GET /orders{number}", parameters=parameters)


def test_a_read_is_asked_for_its_choices_and_its_requirements_once():
    questions = Questions()
    queries = [questions.take(read(0), WORKED, {"v"})[1].url.partition("?")[2] for _ in range(2)]
    assert queries == [f"since=3&limit=5&v=2&state={UNKNOWN_WORD}", "limit=5&v=2"]
    assert questions.take(read(0), WORKED, {"v"}) is None


@pytest.mark.parametrize("flag", ["peek=true", "markSeen=0", "gelesen=no"])
def test_a_question_keeps_the_flag_that_may_stop_a_write(flag):
    worked = [Request("GET", f"http://shop/messages?folder=inbox&{flag}")]
    _, request = Questions().take(operation("list_messages", "GET /messages"), worked, ())
    assert request.url == f"http://shop/messages?{flag}"


def test_a_search_keeps_its_filters_beside_the_unknown_word():
    search = operation("search", "POST /orders/search", body=record(where=record(operator=TEXT, title=TEXT)))
    worked = Request("POST", "http://shop/orders/search", {"content-type": "application/json"}, '{"where": {"id": 1}}')
    _, request = Questions().take(search, [worked], ())
    assert isinstance(request.body, bytes)  # the recording takes no other body
    assert json.loads(request.body) == {"where": {"id": 1, "operator": UNKNOWN_WORD}}


@pytest.mark.parametrize(("status", "count"), [(500, 1), (429, 1), (400, 10), (200, 10)])
def test_questions_end_when_the_server_fails_or_explains_nothing(status, count):
    questions, asked = Questions(), 0
    for number in range(30):
        while question := questions.take(read(number), WORKED, ()):
            topic, request = question
            response = SimpleNamespace(status=status, value={"message": "No"})
            questions.note_answer(
                topic, SimpleNamespace(request=request, response=response, error="", has_json_data=True), ()
            )
            asked += 1
    assert asked == count
