"""Gets an access token from a JSON login or with OAuth2 client credentials, and finds tokens in responses.

The crawler and the HTTP session both build the request with `build_grant_request`, send it in their own way, and give
the response to `read_grant`.
"""

import json
from urllib.parse import quote, urlencode

from har_to_tools.auth.failures import SignInFailure, check_accepted
from har_to_tools.auth.token_fields import find_token
from har_to_tools.config.site import Login
from har_to_tools.har.bodies import FORM, JSON
from har_to_tools.har.request import Request
from har_to_tools.http.client import HttpResponse
from har_to_tools.http.connections import basic_authorization
from har_to_tools.protocols.base import find_error_message
from har_to_tools.words.sensitive import JWT, is_csrf_name, is_secret_name


def build_grant_request(login: Login) -> Request:
    """Build the token request for the login method `api` or `oauth2`."""
    password = login.password.get_secret_value()
    if login.method == "api":
        headers = {"content-type": JSON}
        body = json.dumps({login.username_field: login.username, login.password_field: password})
    else:
        headers = {"content-type": FORM}
        options = {"scope": login.scope, "audience": login.audience, "resource": login.resource}
        fields = {"grant_type": "client_credentials"} | {name: value for name, value in options.items() if value}
        if login.secret_in == "body":
            fields |= {"client_id": login.username, "client_secret": password}
        else:
            headers["authorization"] = basic_authorization(quote(login.username, safe=""), quote(password, safe=""))
        body = urlencode(fields)
    return Request("POST", login.url or "", headers | {"accept": JSON}, body.encode())


def read_grant(response: HttpResponse, login: Login) -> str:
    """Return the access token, or an empty string if the site set a cookie instead. Raises if it gave neither."""
    check_accepted(response)
    token = find_token(response.value, login.token_field)
    if token or ("set-cookie" in response.headers and not login.token_field):
        return token
    # This may be a refusal in the site's own words, or a maintenance page.
    reason = f"{response.request.path} gave no token or cookie."
    if message := find_error_message(response.value):
        reason += f' It says "{message}".'
    reason += " Check `login.url`, and name the token's field in `login.token_field`"
    raise SignInFailure("unclear", reason, message).to_error()


def issued_token(response: HttpResponse) -> str:
    """Return the access token in the body or a header of a login's response. It is empty if there are only cookies."""
    if token := find_token(response.value):
        return token
    if jwt := JWT.fullmatch(unquoted_text(response)):
        return jwt[0]
    for name, value in response.headers.items():
        if is_secret_name(name) and not is_csrf_name(name) and "cookie" not in name.lower():
            return value.removeprefix("Bearer ")
    return ""


def issued_cookies(response: HttpResponse) -> dict[str, str]:
    """Return the cookies that the response sets, without those that it empties."""
    pairs = (line.partition(";")[0].partition("=") for line in response.headers.getall("set-cookie", ()))
    return {name.strip(): value for name, _, value in pairs if value.strip('" ') not in ("", "deleted", "%20")}


def unquoted_text(response: HttpResponse) -> str:
    """Return a body that is nothing but a token, whether it is plain text or a JSON string."""
    return response.text.strip('"\r\n ')
