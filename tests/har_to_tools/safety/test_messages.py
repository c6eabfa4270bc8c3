"""Which WebSocket messages pass."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from har_to_tools.protocols.frames import message_name
from har_to_tools.safety.messages import classify_message
from har_to_tools.safety.verdict import Cause


def verdict(message):
    return classify_message(message if isinstance(message, str) else json.dumps(message))


@pytest.mark.parametrize(
    "message",
    [
        '{"protocol":"json","version":1}\x1e', '{"type":1,"invocationId":"0","target":"GetStock","arguments":[3]}\x1e',
        [None, "7", "phoenix", "heartbeat", {}], ["3", "3", "stock:all", "phx_join", {"token": "x"}],
        {"event": "pusher:subscribe", "data": {"channel": "stock", "auth": "k:s"}}, {"event": "pusher:ping", "data": {}},
        {"connect": {"token": "x", "name": "js"}, "id": 1}, '{"connect":{},"id":1}\n{"subscribe":{"channel":"a"},"id":2}',
        "40/v1.0,", "40/admin?token=x,", ["CONNECT\naccept-version:1.2\n\n\0"],
        {"auth": "secret"}, {"type": "auth", "access_token": "x"}, {"type": "subscribe_entities", "id": 3},
        {"type": "config/area_registry/list", "id": 4}, {"type": "recorder/info", "id": 5},
        {"msg": "method", "method": "loadHistory", "params": ["room", None, 50], "id": "6"},
    ],
)  # fmt: skip
def test_handshakes_subscriptions_and_named_reads_pass(message):
    assert verdict(message).permits(Cause.CONTROL)


@pytest.mark.parametrize(
    "message",
    [
        ["3", "4", "stock:all", "shout", {"body": "hi"}], {"event": "client-typing", "data": {"text": "a"}},
        {"publish": {"channel": "a", "data": 1}, "id": 2}, '{"connect":{},"id":1}\n{"publish":{"channel":"a"},"id":2}',
        {"type": "call_service", "domain": "light", "service": "turn_on"}, {"type": "subscribe_and_delete"},
        '{"type":1,"target":"Ship","arguments":[3]}\x1e', {"type": "inbox.list", "markAsRead": True},
        {"type": "thermostat/config", "target": 21},
    ],
)  # fmt: skip
def test_other_messages_are_held(message):
    assert not verdict(message).permits(Cause.PAGE)


@pytest.mark.parametrize("message", [{"type": "connect", "deviceId": 5}, {"action": "unsubscribe", "customerId": 5}])
def test_a_handshake_that_names_a_record_may_write(message):
    assert not verdict(message).permits(Cause.CONTROL)


KEYS = st.sampled_from(["type", "payload", "query", "id", "auth", "subscribe", "method", "", "extensions"])
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=8) | st.sampled_from(["subscribe", "ping", "start", "{ a }"]),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(KEYS, inner),
)


@given(value=VALUES, prefix=st.sampled_from(["", "42", "42/a,7"]))
def test_any_message_gets_a_reason_and_a_name_that_fits_a_rule(value, prefix):
    text = prefix + json.dumps(value)
    assert classify_message(text).reason
    assert len(message_name(text).split()) <= 1
