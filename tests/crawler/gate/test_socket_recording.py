"""What the recording keeps of a socket's messages."""

import json

import pytest

from crawler.gate.frame_masking import mask_frame
from crawler.gate.socket_samples import SocketSampler
from har_to_tools.privacy.masking import Masker

SECRET = "8fK2mQ9xLp41Zr7c"


@pytest.mark.parametrize(
    "frame",
    [
        '{"type":"auth","access_token":"S"}', '40/admin,{"token":"S"}', "40/admin?token=S,", '421["loginByToken","S"]',
        '42["login","ann","S"]', '30:40{"token":"S"}1:2', '{"type":1}\x1e{"target":"Auth","arguments":["S"]}\x1e',
        json.dumps(['{"msg":"method","method":"login","params":[{"resume":"S"}]}']), '{"a":1}\n{"connect":{"token":"S"}}',
        "CONNECT\nlogin:ann\npasscode:S\n\n\0", json.dumps(["CONNECT\nAuthorization:Bearer S\n\n\0"]),
        '{"type":"hello","jwt":"Bearer S"}', '{"jsonrpc":"2.0","id":"a","method":"auth.login","params":["ann","S"]}', '42["users:save",{"password":"S"}]',
    ],
)  # fmt: skip
def test_credentials_are_masked_and_the_rest_is_kept(frame):
    frame = frame.replace("S\"", f'{SECRET}"').replace("S\\", f"{SECRET}\\").replace("S,", f"{SECRET},").replace("S\n", f"{SECRET}\n")  # fmt: skip
    masker = Masker()
    assert mask_frame(masker, frame, is_sent=True).replace(" ", "") == frame.replace(SECRET, "***1***").replace(" ", "")
    assert SECRET not in mask_frame(masker, f'a["echo {SECRET}"]', is_sent=False)


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_long_connection_keeps_a_call_of_each_name_with_its_response(has_ids):
    sampler, kept = SocketSampler(), []
    for number, name in enumerate(["poll"] * 2000 + ["users/list"] + ["poll"] * 2000):
        fields = {"id": number} if has_ids else {}
        for is_sent, message in ((True, {"type": name}), (False, {"type": "tick"}), (False, {"result": name})):
            text = json.dumps(message if message.get("type") == "tick" else message | fields)
            if sampler.keeps(text, is_sent=is_sent):
                kept.append(text)
    assert sum("users/list" in text for text in kept) == 2
    assert len(kept) < 220


def test_a_socket_with_endless_names_is_bounded():
    sampler = SocketSampler()
    assert sum(sampler.keeps(json.dumps({"type": f"a{number}"}), is_sent=True) for number in range(3000)) == 1000
