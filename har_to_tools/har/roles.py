"""The roles of a site with several logins. Each entry of its recording names the role whose crawl sent it."""

import re

ROLE_FIELD = "_role"
CRAWLER_NAME = "har-crawler"  # the `creator` of our own recordings
MAX_ROLES = 16
REFUSED_STATUSES = (401, 403)
_ROLE_NAME = re.compile(r"[^\W_][\w-]{0,31}")


def is_role_name(value: object) -> bool:
    """Whether the value can name a role. Such a name is safe in a file's name and in any markup."""
    return isinstance(value, str) and _ROLE_NAME.fullmatch(value) is not None


def file_name_for(role: str, name: str) -> str:
    """The name of a file that each role has for itself. A hidden file stays hidden."""
    if not role:
        return name
    return f".{role}{name}" if name.startswith(".") else f"{role}.{name}"
