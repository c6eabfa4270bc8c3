"""A German backoffice whose sign-in can be out of order in several ways."""

import pyotp
from aiohttp import web

from tests.support.servers import Office, page

PASSWORD, TOTP_SECRET, TOKEN = "Richtig-geheim-9", "JBSWY3DPEHPK3PXP" * 2, "k9Xw2LqP7vTz4RbN8mYc"
LOGIN = {"username": "jo", "password": PASSWORD}
HOME = "<p>Notizen</p><script>fetch('/api/notes')</script>"
FORM = "<form method=post action=/anmelden><input name=u><input name=p type=password><button>Anmelden</button></form>"
CODE_FORM = "<form method=post action=/anmelden><input name=otp><button>Weiter</button></form>"


def scripted_form(then):
    """`then` runs with the parsed `response`."""
    send = "fetch('/anmelden', {method: 'POST', body: new URLSearchParams({p: b.value})})"
    return f"""<input id=a><input id=b type=password><p><button onclick="go()">Anmelden</button><p id=note></p>
        <script>async function go() {{ const reply = await (await {send}).json(); {then} }}</script>"""


class Entrance(Office):
    def __init__(self):
        super().__init__({"/": self._home, "/anmelden": self._check, "/token": self._grant, "/api/notes": [{"id": 1}]})
        self.passwords = []  # as they were sent
        self.reset()

    def reset(self):
        self.form, self.password = FORM, PASSWORD
        self.answer = None  # in place of checking the password
        self.used_codes = None  # a list, once it asks for a code; the first counts as used by someone else

    async def _home(self, request):
        is_inside = TOKEN in (request.cookies.get("sid"), request.headers.get("Authorization", "")[7:])
        return page(HOME if is_inside else self.form)

    async def _check(self, request):
        sent = await request.post()
        if "otp" in sent:
            is_fresh = self.used_codes and sent["otp"] not in self.used_codes
            self.used_codes.append(sent["otp"])
            is_right = is_fresh and pyotp.TOTP(TOTP_SECRET, interval=1).verify(sent["otp"], valid_window=30)
            return self._let_in() if is_right else page(f"<p role=alert>Code bereits benutzt</p>{CODE_FORM}")
        self.passwords.append(sent["p"])
        if self.answer:
            return self.answer()
        if sent["p"] != self.password:
            return page(f"<p role=alert>Falsches Kennwort</p>{self.form}")
        return self._let_in() if self.used_codes is None else page(CODE_FORM)

    async def _grant(self, request):
        return self.answer() if self.answer else web.json_response({"access_token": TOKEN})

    def _let_in(self):
        return web.Response(status=303, headers={"Location": "/", "Set-Cookie": f"sid={TOKEN}"})
