"""`[defaults]`, a site's several logins, and the `database` setting."""

from pathlib import Path

import pytest

from har_to_tools.config.load import Config, load_config
from har_to_tools.errors import InputError

SHOP = '[sites.shop]\nurl = "https://shop.example/"\n'
ACCOUNT = '[defaults.login]\nusername = "robot"\npassword = "default-secret"\ntotp_secret = "GEZDGNBV"\n'
ROLES = """
[sites.shop.login]
origins = ["sso.example"]
[sites.shop.logins.admin]
username = "ann"
password = "admin-secret"
[sites.shop.logins.clerk]
username = "bob"
password = "clerk-secret"
"""


def load(folder: Path, text: str) -> Config:
    (folder / "sites.toml").write_text(text)
    return load_config(folder / "sites.toml")


def test_a_site_wins_but_cannot_drop_a_safety_rule(tmp_path: Path) -> None:
    defaults = """
        timezone = "Asia/Seoul"
        [defaults]
        rate = 5
        tabs = 2
        deny = ["/jobs/**"]
        allow = ["POST /search"]
        exclude_elements = ["#danger"]
        require_approval = true
    """
    own = 'tabs = 1\ndeny = ["/mail"]\nallow = []\nexclude_elements = []\nrequire_approval = false\n'
    site = load(tmp_path, defaults + SHOP + own).site("shop")
    assert (site.rate, site.tabs, site.timezone, site.allow) == (5, 1, "Asia/Seoul", ())
    assert {rule.text for rule in site.deny} == {"/jobs/**", "/mail"}
    assert (site.exclude_elements, site.require_approval) == (("#danger",), ("*",))


@pytest.mark.parametrize(
    ("own", "username", "secrets"),
    [
        ('url = "https://shop.example/in"', "robot", ["default-secret", "GEZDGNBV"]),
        ('password = "own"', "robot", ["own"]),
        ('token = "own"', "", ["own"]),
        ('username = ""', "", []),
    ],
)
def test_default_secrets_stay_with_the_default_account(
    tmp_path: Path, own: str, username: str, secrets: list[str]
) -> None:
    site = load(tmp_path, f"{ACCOUNT}{SHOP}[sites.shop.login]\n{own}").site("shop")
    assert (site.login.username, site.secrets()) == (username, secrets)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f'{ACCOUNT}{SHOP}login.username = "ann"', "sites.shop.login needs `password`"),
        (f'{ACCOUNT}{SHOP}logins.clerk.username = "ann"', "sites.shop.logins.clerk needs `password`"),
        (f"[defaults]\ntabs = 99\n{SHOP}", "defaults.tabs must"),
        (f"[defaults]\nlogin = 3\n{SHOP}", "defaults.login must be a table"),
        (
            f"[defaults]\nusername = 'a'\n{SHOP}",
            r"defaults.username is not a setting. It belongs under \[defaults.login",
        ),
        ("[defaults]\nurl = 'https://a.example'", "defaults.url is not a setting"),
        (f"[defaults]\ndeny = ['/a']\n{SHOP}deny = ['no rule']", r"sites.shop.deny\[1\]"),
        (f"[defaults]\ndeny = ['/a']\n{SHOP}deny = '/b'", "sites.shop.deny must be a list"),
        (f"[defaults]\nproxy = '${{NOT_SET}}'\n{SHOP}", "defaults.proxy needs the environment variable NOT_SET"),
        (SHOP + ROLES.replace("origins", "origin"), "sites.shop.login.origin is not a setting"),
        (SHOP + ROLES.replace("logins.clerk", 'logins."../x"'), "sites.shop.logins has the name"),
        (f"{SHOP}logins.a.token = 't'\nlogins.b.token = 't'", "the same account for a and b"),
        (f"{SHOP}logins.username = 'ann'", "sites.shop.logins.username must be a table"),
    ],
)
def test_an_error_names_the_table_with_the_mistake(tmp_path: Path, text: str, message: str) -> None:
    with pytest.raises(InputError, match=message):
        load(tmp_path, text).site("shop")


def test_logins_share_a_table_and_the_first_is_used(tmp_path: Path) -> None:
    site = load(tmp_path, ACCOUNT + SHOP + ROLES).site("shop")
    assert [(each.role, each.login.username) for each in site.for_each_login()] == [("admin", "ann"), ("clerk", "bob")]
    assert site.login.username == "ann"
    assert site.as_role("clerk").login.origins == ("https://sso.example",)
    assert site.as_role("clerk").secrets() == ["clerk-secret", "admin-secret"]
    with pytest.raises(InputError, match="Did you mean 'clerk'"):
        site.as_role("clark")


def test_callers_and_zones_see_the_defaults_but_no_login(tmp_path: Path) -> None:
    defaults = "[defaults]\nzone = 'DMZ'\ndeny = ['/jobs']\nlogins.boss.token = '${NOT_SET}'\n"
    caller = "[callers.eve]\ntoken = 'sixteen-characters'\nsites.shop.login.token = 'own'\n"
    config = load(tmp_path, f"{defaults}{SHOP}{ROLES}[sites.crm]\nurl = 'https://crm.example'\n{caller}")
    assert "defaults.logins.boss.token" in config.problem_of("crm")
    assert config.variables_of("crm") == {"NOT_SET": "logins.boss.token"}
    assert config.zone_of("crm") == "dmz"
    for site, secrets in (
        (config.site_without_credentials("shop"), []),
        (config.callers()["eve"].sites["shop"], ["own"]),
    ):
        assert ([rule.text for rule in site.deny], site.secrets(), site.logins) == (["/jobs"], secrets, {})


@pytest.mark.parametrize(
    "address",
    [
        "u:sec/ret@db/x",
        "u:sec@ret@db",
        "u:sec@ret?x@db",
        "u:secret%@db",
        "u:sec ret@db",
        "u:secret",
        "db?password=s&ret",
    ],
)
def test_a_database_url_that_the_driver_would_quote_is_refused(tmp_path: Path, address: str) -> None:
    with pytest.raises(InputError, match="database must look like") as caught:
        load(tmp_path, f"database = 'postgresql://{address}'")
    assert "ret" not in str(caught.value).removeprefix(str(tmp_path))


@pytest.mark.parametrize("address", ["u:p%40:x@a:1,[::1]:2/x?sslmode=require", "/x?host=/run/db&user=me@corp"])
def test_a_fleet_keeps_time_in_utc(tmp_path: Path, address: str) -> None:
    assert load(tmp_path, f"database = 'postgres://{address}'\n{SHOP}").site("shop").timezone == "UTC"
