"""Security schemes, and the operation that signs in."""

import re
from collections.abc import Iterable

from har_to_tools.catalog.model import SecurityScheme, SignIn, Token
from har_to_tools.infer.credentials import Carrier, Credentials, is_sign_in_secret
from har_to_tools.infer.endpoint import Endpoint
from har_to_tools.infer.shape import json_pointer
from har_to_tools.words.fields import nouns
from har_to_tools.words.sensitive import is_csrf_name
from har_to_tools.words.splitting import looks_random, wordset
from har_to_tools.words.verbs import verb_words, write_verb

_USERNAMES = wordset("user username login email account identifier name id")


class Auth:
    def __init__(self, endpoints: Iterable[Endpoint], credentials: Credentials) -> None:
        self._credentials = credentials
        self.schemes: dict[str, SecurityScheme] = {}
        self._names: dict[Carrier, str] = {}
        carriers = {carrier for endpoint in endpoints for carrier in endpoint.carriers}
        for carrier in sorted(filter(credentials.is_in_use, carriers)):
            name, scheme = _scheme(carrier)
            name = name if name not in self.schemes else f"{name}_{len(self.schemes)}"
            self._names[carrier], self.schemes[name] = name, scheme

    def required_by(self, endpoint: Endpoint) -> list[str]:
        names = sorted(self._names[carrier] for carrier in endpoint.carriers if carrier in self._names)
        # One request has one Authorization header; samples with different ones are alternatives.
        in_header = [name for name in names if self.schemes[name].key.lower() == "authorization"]
        return [name for name in names if name not in in_header[:-1]]

    def sign_in(self, endpoint: Endpoint, operation: str) -> SignIn | None:
        """Its description, if this endpoint takes a password and hands out a credential."""
        verb = write_verb(verb_words("_".join((*endpoint.pieces[-1:], endpoint.call.name))))
        if not endpoint.issued or verb not in (None, "create", "new"):
            return None
        places = [
            (keys, shape.name) for body in endpoint.bodies.values() for keys, shape in body.walk() if shape.values
        ]
        password = next((keys for keys, name in places if is_sign_in_secret(name)), ())
        username = next((keys for keys, name in places if keys != password and _USERNAMES & set(nouns(name))), ())
        tokens = {
            (self._names[carrier], *(("cookie", key) if location == "cookie" else (location, key)))
            for value, (location, key) in endpoint.issued.items()
            for carrier in self._credentials.values.get(value, ())
            if value and carrier in self._names
        }
        says_so = (
            re.search(r"log_?-?[io]n|sign_?-?in|token", endpoint.pieces[-1] + endpoint.call.name, re.I)
            if endpoint.pieces
            else None
        )
        if all(self.schemes[scheme].kind == "csrf" for scheme, _, _ in tokens) and not (
            password and (says_so or username) and len(places) <= 6
        ):
            return None
        found = [Token(location, key, scheme) for scheme, location, key in sorted(tokens)]  # type: ignore[arg-type]
        return SignIn(operation, json_pointer(username), json_pointer(password), found)


def _scheme(carrier: Carrier) -> tuple[str, SecurityScheme]:
    location, key, prefix = carrier
    if key == "authorization" and prefix in ("Bearer", "Basic"):
        return prefix.lower(), SecurityScheme(
            "bearer" if prefix == "Bearer" else "basic", location, "Authorization", prefix
        )
    label = "" if looks_random(key) else re.sub(r"[^a-z0-9]+", "_", key.lower()).strip("_")
    name = f"{label}_{'field' if location == 'body' else location}".lstrip("_")
    if location == "cookie":
        return name, SecurityScheme("session", location, key)
    # A session id in a header of its own is a handshake against forged requests.
    is_csrf = is_csrf_name(key) or (location == "header" and nouns(key)[-2:] == ("session", "id"))
    return name, SecurityScheme("csrf" if is_csrf else "api_key", location, key, prefix)
