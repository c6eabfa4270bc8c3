"""Reading a crawl's folder, to search it for secrets."""

from pathlib import Path

from har_to_tools.auth.saved_session import CRAWL_FILE_NAME


def crawl_text(folder: Path, password: str, *, has_session=True):
    """Return the text of every file but the session, which must be private and lack the password."""
    session = folder / CRAWL_FILE_NAME
    assert session.exists() == has_session
    if has_session:
        assert session.stat().st_mode & 0o777 == 0o600
        assert password not in session.read_text(encoding="utf-8")
    paths = (path for path in sorted(folder.iterdir()) if path.is_file() and path != session)
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)
