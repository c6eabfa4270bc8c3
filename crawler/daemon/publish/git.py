"""Publishing a site's Markdown pages and OpenAPI document to a wiki that is a git repository."""

import asyncio
import os
import tempfile
from enum import Enum, auto
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from crawler.daemon.publish.publication import NameTakenError, Publication
from har_to_tools.catalog.model import Catalog
from har_to_tools.config.site import GitWiki, Site
from har_to_tools.errors import SiteError
from har_to_tools.export.wiki.pages import MAX_MARKDOWN_BYTES, WikiPage, markdown_pages
from har_to_tools.files import as_json
from har_to_tools.history.diff import summarise
from har_to_tools.history.runs import Run
from har_to_tools.history.store import Store
from har_to_tools.http.connections import basic_authorization
from har_to_tools.stopping import kill_process_group

_MAX_ATTEMPTS = 4  # other sites and people may push to the wiki at the same time
_MAX_ERROR_LENGTH = 300
_OPENAPI_SUFFIX = ".openapi.json"  # after the first page's name, since sites share a wiki


class _GitFailure(Enum):
    CREDENTIALS_REFUSED = auto()
    PUSH_REJECTED = auto()
    NO_REPOSITORY = auto()
    OTHER = auto()


class _GitError(SiteError):
    def __init__(self, message: str, failure: _GitFailure) -> None:
        super().__init__(message)
        self.failure = failure


def render_for_git(wiki: GitWiki, catalog: Catalog) -> list[WikiPage]:
    title = wiki.page or f"API of {catalog.site_name}"
    title = title if wiki.folders else title.replace("/", " ")
    openapi_url = _link(title + _OPENAPI_SUFFIX)
    return markdown_pages(catalog, title, max_bytes=MAX_MARKDOWN_BYTES, openapi_url=openapi_url, page_url=_link)


def _path(title: str) -> str:
    return title.replace(" ", "-")


def _link(title: str) -> str:
    """A link to a page or file in the same folder. Without `./`, GitLab would start at the wiki's root."""
    _, slash, name = _path(title).rpartition("/")
    return f"./{quote(name)}" if slash else quote(name)


async def publish_to_git(site: Site, wiki: GitWiki, store: Store, run: Run, publication: Publication) -> None:
    """Push one commit with what has changed, and without the site's pages that are no longer needed."""
    message = f"Update the API of {publication.site_name}"
    if run.changes:
        message += f": {summarise(run.changes)}"
    for attempt in range(1, _MAX_ATTEMPTS + 1):
        try:
            with tempfile.TemporaryDirectory(prefix="har-crawler-wiki-") as folder:
                git = _Git(site, wiki, Path(folder))
                await git.clone()
                changed, taken = await asyncio.to_thread(_update_clone, Path(folder), wiki, publication)
                if await git.commit(changed, message):
                    await asyncio.to_thread(store.check_claim)
                    await git.push()
            break
        except _GitError as error:
            if error.failure is not _GitFailure.PUSH_REJECTED or attempt == _MAX_ATTEMPTS:
                raise
    if taken:  # only now, because the other pages may have had a leak to remove
        raise NameTakenError(taken[0], "page")


def _update_clone(folder: Path, wiki: GitWiki, publication: Publication) -> tuple[list[str], list[str]]:
    """Write and remove the site's files. Return their names, and the names that someone else has taken."""
    files = _files_of(publication)
    first_name = next(iter(files))
    earlier_name = f"{_path(wiki.page)}.md" if wiki.page else first_name  # earlier releases always made folders

    def is_taken(name: str) -> bool:
        path = folder / name
        if not path.exists():
            return False
        content = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
        return not publication.owns(name, content, is_first_page=name == earlier_name)

    taken = list(filter(is_taken, files))
    if first_name in taken:
        raise NameTakenError(first_name, "page")
    pages_folder = (folder / first_name).parent
    pages_folder.mkdir(parents=True, exist_ok=True)
    paths = {*pages_folder.glob("*.md"), *folder.glob(earlier_name)}
    existing = (path.relative_to(folder).as_posix() for path in paths)
    removed = [name for name in existing if name not in files and not is_taken(name)]
    written = [name for name in files if name not in taken]
    for name in removed:
        (folder / name).unlink()
    for name in written:
        (folder / name).write_bytes(files[name])
    return written + removed, taken


def _files_of(publication: Publication) -> dict[str, bytes]:
    """The marked files by their names, with the first page first."""
    files = {}
    for title, content in publication.pages:
        name = f"{_path(title)}.md"
        files[name] = f"{content}\n<!-- {publication.mark(name)} -->\n".encode()
    name = _path(publication.pages[0].title) + _OPENAPI_SUFFIX
    files[name] = as_json(publication.openapi | {"x-generated-by": publication.mark(name)})
    return files


class _Git:
    """Runs git for one wiki, in an empty folder."""

    def __init__(self, site: Site, wiki: GitWiki, folder: Path) -> None:
        self._folder = folder
        self._branch = wiki.branch
        self._url = wiki.url.get_secret_value()
        self._password = wiki.password.get_secret_value()
        settings = {
            "user.name": "har-to-tools",
            "user.email": "har-to-tools@localhost",
            "commit.gpgSign": "false",
            "core.symlinks": "false",  # a link in the wiki must not make us write outside the clone
            "core.hooksPath": os.devnull,
            "http.followRedirects": "false",
        }
        if self._url.startswith(("http://", "https://")):
            # Move the credentials from the URL to the environment: any user can read a command's arguments.
            url = urlsplit(self._url)
            _, _, host = url.netloc.rpartition("@")
            self._url = url._replace(netloc=host).geturl()
            self._password = self._password or unquote(url.password or "")
            settings |= _http_settings(site, wiki.username or unquote(url.username or ""), self._password)
        elif Path(self._url).exists():
            self._url = Path(self._url).resolve().as_uri()
        self._environment = _git_environment(settings)

    async def clone(self) -> None:
        branch_option = ("--branch", self._branch) if self._branch else ()
        await self._run("clone", "--quiet", "--depth", "1", *branch_option, "--", self._url, ".")

    async def commit(self, names: list[str], message: str) -> bool:
        """Commit these files if any has changed, and return whether one has."""
        await self._run("add", "--force", "--", *names)
        if not await self._run("diff", "--cached", "--name-only"):
            return False
        await self._run("commit", "--quiet", "--message", message)
        return True

    async def push(self) -> None:
        await self._run("push", "--quiet", "origin", "HEAD")

    async def _run(self, command: str, *arguments: str) -> str:
        """Run a git command and return its output."""
        try:
            process = await asyncio.create_subprocess_exec(
                "git",
                command,
                *arguments,
                cwd=self._folder,
                env=self._environment,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                start_new_session=True,  # so that ssh has no terminal to prompt on, and is killed with git
            )
        except FileNotFoundError:
            raise SiteError("git is not installed.") from None
        try:
            stdout, stderr = await process.communicate()
        except asyncio.CancelledError:
            await kill_process_group(process)
            raise
        if process.returncode:
            raise self._error(command, " ".join(stderr.decode(errors="replace").split()))
        return stdout.decode(errors="replace")

    def _error(self, command: str, stderr: str) -> _GitError:
        failure = _classify_failure(command, stderr)
        if self._password:
            stderr = stderr.replace(self._password, "******")
        reason = stderr[:_MAX_ERROR_LENGTH]
        if failure is _GitFailure.CREDENTIALS_REFUSED:
            reason = "the wiki refused the credentials."
        elif failure is _GitFailure.NO_REPOSITORY:
            reason += " A wiki has no repository until you create its first page."
        return _GitError(f"git {command}: {reason}", failure)


def _classify_failure(command: str, stderr: str) -> _GitFailure:
    """Find out why a git command failed. Git gives the reason only as text, which `LC_ALL=C` keeps in English."""
    if "could not read Username" in stderr:
        return _GitFailure.CREDENTIALS_REFUSED
    if command == "push" and "rejected" in stderr:
        return _GitFailure.PUSH_REJECTED
    if command == "clone" and ("not found" in stderr.lower() or "the repository exists" in stderr):
        return _GitFailure.NO_REPOSITORY
    return _GitFailure.OTHER


def _http_settings(site: Site, username: str, password: str) -> dict[str, str]:
    settings = {"http.proxy": site.proxy.get_secret_value() if site.proxy else ""}
    if username or password:
        settings["http.extraHeader"] = f"Authorization: {basic_authorization(username or 'git', password)}"
    if site.ca_file:
        settings["http.sslCAInfo"] = str(site.ca_file.resolve())
    return settings


def _git_environment(settings: dict[str, str]) -> dict[str, str]:
    """Return environment variables that give git these settings, and turn off its prompts."""
    environment = {key: value for key, value in os.environ.items() if key not in ("GIT_DIR", "GIT_WORK_TREE")}
    environment |= {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C", "GIT_CONFIG_COUNT": str(len(settings))}
    for index, (key, value) in enumerate(settings.items()):
        environment[f"GIT_CONFIG_KEY_{index}"] = key
        environment[f"GIT_CONFIG_VALUE_{index}"] = value
    return environment
