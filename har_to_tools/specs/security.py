"""The security schemes of OpenAPI, Swagger and AsyncAPI."""

import re
from typing import Any
from urllib.parse import urljoin

from har_to_tools.catalog.aliases import spelled
from har_to_tools.catalog.model import LoginForm, SecurityScheme
from har_to_tools.specs.references import Part
from har_to_tools.words.sensitive import is_csrf_name


def security_schemes(declared: Part) -> dict[str, SecurityScheme]:
    """Those in a header come first: a key in a URL ends up in logs."""
    found = [(spelled(name), scheme) for name, part in declared.items() if (scheme := _scheme(part.followed()))]
    return dict(sorted(found, key=lambda item: item[1].location != "header"))


def _scheme(part: Part) -> SecurityScheme | None:
    kind, key = part.text("type"), part.text("name")
    location: Any = part.text("in")
    if "basic" in (kind, part.text("scheme").lower()):
        return SecurityScheme("basic", "header", "Authorization", "Basic")
    if kind in ("oauth2", "openIdConnect") or part.text("scheme").lower() == "bearer":
        return SecurityScheme("bearer", "header", "Authorization", "Bearer")
    if location not in ("header", "query", "cookie") or not re.fullmatch(r"[\w.-]+", key, re.A):
        return None
    if key.lower() == "authorization":  # Swagger has no bearer scheme, and says the prefix in words
        says_token = re.search(r"""["'`]token["'` ]""", part.text("description"), re.I)
        return SecurityScheme("api_key", location, key, "Token" if says_token else "Bearer")
    return SecurityScheme(
        "session" if location == "cookie" else "csrf" if is_csrf_name(key) else "api_key", location, key
    )


def required_schemes(holder: Part, schemes: dict[str, SecurityScheme]) -> list[str]:
    """The first of its alternatives."""
    options = ([spelled(name) for name in one.fields if spelled(name) in schemes] for one in holder["security"].each())
    return next(filter(None, options), [])


def login_form(declared: Part, origin: str, base: str) -> LoginForm | None:
    """OAuth2's password flow, if the API's own origin serves it."""
    for _, part in declared.items():
        own = part.followed()
        flow = own if own.text("flow") == "password" else own["flows"]["password"]
        url = urljoin(f"{origin}{base}/", flow.text("tokenUrl"))
        if flow.text("tokenUrl") and origin and url.startswith(f"{origin}/"):
            return LoginForm(url, "username", "password", constants={"grant_type": "password"})
    return None
