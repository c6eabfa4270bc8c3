"""Loading `sites.toml`, and the errors that it can give."""

from pathlib import Path

import pytest

from crawler import load_config
from crawler.cli.main import main
from har_to_tools import InputError

VALID = """output = "results"
listen = "127.0.0.1:8765"
[sites.shop]
url = "https://admin.shop.example/"
schedule = "0 3 * * *"
ca_file = "ca.pem"
allow = ["POST /api/전망"]
[sites.shop.login]
username = "crawler"
password = "${SHOP_PASSWORD}"
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", "kiwifruit-9")

    def load(text, encoding="utf-8"):
        (tmp_path / "sites.toml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "sites.toml")

    return load


def test_values_variables_and_relative_paths(load, tmp_path):
    config = load(VALID)
    site = config.site("shop")
    assert (config.output, site.ca_file) == (tmp_path / "results", tmp_path / "ca.pem")
    assert site.login.password.get_secret_value() == "kiwifruit-9"
    assert "kiwifruit" not in repr(site)


def test_a_byte_order_mark_and_windows_line_endings_are_accepted(load):
    assert load(VALID.replace("\n", " \r\n"), "utf-8-sig").site("shop") == load(VALID).site("shop")
    with pytest.raises(InputError, match="Save it as UTF-8"):
        load(VALID, "utf-16")


def test_the_shipped_file_is_valid_with_its_examples_switched_on(load, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:3128")
    monkeypatch.setenv("SHOP_TOTP_SECRET", "JBSW Y3DP")
    lines = (Path(__file__).parents[3] / "sites.toml").read_text().splitlines()
    site = load("\n".join(line.removeprefix("# ") if " = " in line else line for line in lines)).site("shop")
    assert len(site.deny) == 2
    assert "https://sso.shop.example" in site.sign_in_origins


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("url =", "ulr =", "sites.shop.ulr is not a setting. Did you mean 'url'?"),
        ("url =", "URL =", "sites.shop.URL is not a setting. Did you mean 'url'?"),
        ("password =", "pasword =", "sites.shop.login.pasword is not a setting. Did you mean 'password'?"),
        ("output =", "ouput =", "ouput is not a setting. Did you mean 'output'?"),
        ("schedule =", "username =", "It belongs under [sites.NAME.login]."),
        ('url = "https://admin.shop.example/"', "", "sites.shop.url is required."),
        ("https://admin", "admin", "sites.shop.url must start with https://"),
        ("https://admin", "https://jo:kiwifruit@admin", "must not contain a user or password"),
        ('schedule = "0 3 * * *"', 'max_time = "soon"', "sites.shop.max_time must be a valid number"),
        ('schedule = "0 3 * * *"', 'driver = "cpd"', "must be one of playwright, cdp. Did you mean 'cdp'?"),
        ('["POST /api/전망"]', '"POST /a"', "sites.shop.allow must be a list"),
        ("POST /api", "PSOT /api", "sites.shop.allow[1] 'PSOT /api/전망' is not a rule"),
        ("SHOP_PASSWORD", "NO_SUCH", "sites.shop.login.password needs the environment variable NO_SUCH"),
        ("[sites.shop]", "[sites.shop", "not valid TOML"),
        ("[sites.shop]", '[sites."../up"]', "the name becomes a folder"),
    ],
)
def test_an_error_names_the_key_and_the_problem_and_suggests_a_spelling(load, old, new, message):
    with pytest.raises(InputError) as raised:
        load(VALID.replace(old, new)).site("shop")
    assert message in str(raised.value)
    assert "kiwifruit" not in str(raised.value)


def test_a_variable_that_another_site_lacks_does_not_matter(load):
    assert load(VALID + '[sites.other]\nurl = "${NO_SUCH}"').site("shop").url


def test_an_unknown_key_is_reported_at_once_even_if_a_variable_is_not_set(load):
    with pytest.raises(InputError, match="max_tme is not a setting"):
        load(VALID + '[sites.other]\nurl = "${NO_SUCH}"\nmax_tme = 5')


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["crawl", "shpo"], "Did you mean 'shop'?"),
        (["crawl", "ftp://127.0.0.1/"], "must start with https://"),
        (["crawl", "http://127.0.0.1:9/", "--user", "jo"], "Set HAR_TO_TOOLS_PASSWORD"),
        (["crawl", "http://127.0.0.1:9/", "--max-time", "0"], "max_time must be greater than 0"),
        (["crawl", "shop"], "ca.pem cannot be read"),
    ],
)
def test_bad_usage_exits_with_2(load, tmp_path, monkeypatch, capsys, arguments, message):
    load(VALID.replace("admin.shop.example", "127.0.0.1:9"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HAR_TO_TOOLS_PASSWORD", raising=False)
    assert main(arguments) == 2
    assert message in capsys.readouterr().err
