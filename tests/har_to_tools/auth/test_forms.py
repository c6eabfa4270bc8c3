"""Finding a login form in a page."""

from multidict import CIMultiDict

from har_to_tools.auth.forms import find_login_form
from har_to_tools.har.request import Request
from har_to_tools.http.client import HttpResponse


def test_a_form_whose_password_field_has_an_empty_name_is_skipped():
    html = (
        '<form method=post action=/login><input name=u><input type=password name=""></form>'
        "<form method=post action=/signin><input name=u><input type=password name=p></form>"
    )
    headers = CIMultiDict({"content-type": "text/html"})
    form = find_login_form(HttpResponse(Request("GET", "https://shop.example/"), 200, headers, html.encode()))
    assert (form.url, form.username, form.password) == ("https://shop.example/signin", "u", "p")
