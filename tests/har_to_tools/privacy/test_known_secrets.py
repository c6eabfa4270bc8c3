"""Which known credentials are searched for, and how they are replaced."""

import pytest

from har_to_tools.privacy.known_secrets import is_distinctive, is_distinctive_when_configured, mask_echoed_secrets
from har_to_tools.privacy.masking import mask_prose


@pytest.mark.parametrize(
    ("secret", "when_learned", "when_configured", "when_echoed"),
    [
        ("hunter2", False, False, False),
        ("hunter22", True, True, True),
        ("superadmin", False, False, False),
        ("12345678", False, False, True),
        ("open-door", False, False, True),
        ("correcthorse", False, True, True),
        ("correcthorsebattery", True, True, True),
    ],
)
def test_a_more_certain_credential_may_be_shorter(secret, when_learned, when_configured, when_echoed):
    assert is_distinctive(secret) == when_learned
    assert is_distinctive_when_configured(secret) == when_configured
    assert (mask_echoed_secrets(secret, [secret], [], "*") == "*") == when_echoed


def test_only_long_cookies_are_masked_in_a_response():
    cookies = ["en-GB,de;q=1", "k9Xw2LqP7vTz4RbN"]
    assert mask_echoed_secrets(" ".join(cookies), [], cookies, "*") == "en-GB,de;q=1 *"


def test_a_secret_is_masked_whole_in_every_spelling():
    text = "hunter22/extra hunter22%2Fextra hunter22\\/extra"
    assert mask_echoed_secrets(text, ["hunter22", "hunter22/extra"], [], "*") == "* * *"


def test_a_token_in_prose_is_masked():
    assert mask_prose("Send Bearer k9Xw2LqP7vTz4RbN8mYc, not Basic auth.") == "Send Bearer ***, not Basic auth."
