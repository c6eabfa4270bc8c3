"""A German backoffice whose sign-in can fail in several ways."""

import pyotp
from aiohttp import web

from tests.support.servers import Office, page

PASSWORD, TOTP_SECRET, TOKEN = "Richtig-geheim-9", "JBSWY3DPEHPK3PXP" * 2, "k9Xw2LqP7vTz4RbN8mYc"
LOGIN = {"username": "jo", "password": PASSWORD}
HOME = "<p>Notizen</p><script>fetch('/api/notes')</script>"
FORM = "<form method=post action=/anmelden><input name=u><input name=p type=password><button>Anmelden</button></form>"
CODE_FORM = "<form method=post action=/anmelden><input name=otp><button>Weiter</button></form>"


def scripted_form(then):
    """Return a login form that a script submits. The JavaScript in `then` runs with the parsed response as `body`."""
    send = "fetch('/anmelden', {method: 'POST', body: new URLSearchParams({p: b.value})})"
    return f"""<input id=a><input id=b type=password><p><button onclick="go()">Anmelden</button><p id=note></p>
        <script>async function go() {{ const body = await (await {send}).json(); {then} }}</script>"""


class LoginSite(Office):
    """A site with a login form at / and an OAuth2 endpoint at /token. Set its attributes to make signing in fail."""

    def __init__(self):
        super().__init__({"/": self._home, "/anmelden": self._check, "/token": self._grant, "/api/notes": [{"id": 1}]})
        self.passwords = []  # every password that was sent
        self.reset()

    def reset(self):
        self.form, self.password = FORM, PASSWORD
        self.answer = None  # a function that gives the response, instead of checking the password
        self.used_codes = None  # set it to a list to ask for a code; the first code counts as already used

    async def _home(self, request):
        is_signed_in = TOKEN in (request.cookies.get("sid"), request.headers.get("Authorization", "")[7:])
        return page(HOME if is_signed_in else self.form)

    async def _check(self, request):
        fields = await request.post()
        if "otp" in fields:
            is_fresh = self.used_codes and fields["otp"] not in self.used_codes
            self.used_codes.append(fields["otp"])
            is_right = is_fresh and pyotp.TOTP(TOTP_SECRET, interval=1).verify(fields["otp"], valid_window=30)
            return self._start_session() if is_right else page(f"<p role=alert>Code bereits benutzt</p>{CODE_FORM}")
        self.passwords.append(fields["p"])
        if self.answer:
            return self.answer()
        if fields["p"] != self.password:
            return page(f"<p role=alert>Falsches Kennwort</p>{self.form}")
        return self._start_session() if self.used_codes is None else page(CODE_FORM)

    async def _grant(self, request):
        return self.answer() if self.answer else web.json_response({"access_token": TOKEN})

    def _start_session(self):
        return web.Response(status=303, headers={"Location": "/", "Set-Cookie": f"sid={TOKEN}"})
