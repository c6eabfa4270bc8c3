"""The stored patterns of well-known keys."""

from scripts.build_key_formats import TARGET, render


def test_they_are_those_of_the_installed_detect_secrets():
    assert TARGET.read_text(encoding="utf-8") == render(), "Run: python -m scripts.build_key_formats"
