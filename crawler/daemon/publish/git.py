"""One Markdown page for a site, in a wiki that is a git repository."""

import asyncio
import os
import signal
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from har_to_tools.config.site import GitWiki, Site
from har_to_tools.errors import SiteError
from har_to_tools.export.wiki.rendering import MARKER
from har_to_tools.history.diff import summarise
from har_to_tools.history.runs import Run
from har_to_tools.http.connections import basic_authorization

_PUSHES = 4  # other sites, and people, push to the same wiki


async def publish_to_git(name: str, site: Site, wiki: GitWiki, content: str, run: Run) -> None:
    file = f"{(wiki.page or f'API of {name}').replace(' ', '-')}.md"
    message = f"Update the API of {name}" + (f": {summarise(run.changes)}" if run.changes else "")
    for attempts_left in reversed(range(_PUSHES)):
        with tempfile.TemporaryDirectory(prefix="har-crawler-wiki-") as folder:
            git = _Git(site, wiki, Path(folder))
            await git.clone()
            page = Path(folder, file)
            if page.exists() and MARKER not in page.read_text(encoding="utf-8", errors="replace"):
                raise SiteError(f"The page {file} is someone's own, and was left alone. Choose another `page`.")
            page.parent.mkdir(parents=True, exist_ok=True)
            page.write_text(content, encoding="utf-8")
            await git.run("add", "--force", "--", file)
            if not await git.run("status", "--porcelain"):
                return
            await git.run("commit", "--quiet", "--message", message)
            try:
                await git.run("push", "--quiet", "origin", "HEAD")
            except SiteError as error:
                if not attempts_left or "rejected" not in str(error):
                    raise
            else:
                return


class _Git:
    def __init__(self, site: Site, wiki: GitWiki, folder: Path) -> None:
        self._folder, self._branch = folder, wiki.branch
        self._url, username, self._password = (
            wiki.url.get_secret_value(),
            wiki.username,
            wiki.password.get_secret_value(),
        )
        settings = {
            "user.name": "har-to-tools",
            "user.email": "har-to-tools@localhost",
            "commit.gpgSign": "false",
            "core.symlinks": "false",  # a link in the wiki must not lead our writing elsewhere
            "core.hooksPath": os.devnull,
            "http.followRedirects": "false",
        }
        if self._url.startswith(("http://", "https://")):
            # The credentials travel in the environment: any user can read a command's arguments.
            parts = urlsplit(self._url)
            self._url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
            username = username or unquote(parts.username or "")
            self._password = self._password or unquote(parts.password or "")
            if username or self._password:
                settings["http.extraHeader"] = (
                    f"Authorization: {basic_authorization(username or 'git', self._password)}"
                )
            settings["http.proxy"] = site.proxy.get_secret_value() if site.proxy else ""
            settings |= {"http.sslCAInfo": str(site.ca_file.resolve())} if site.ca_file else {}
        elif Path(self._url).exists():
            self._url = Path(self._url).resolve().as_uri()
        self._environment = {key: value for key, value in os.environ.items() if key not in ("GIT_DIR", "GIT_WORK_TREE")}
        self._environment |= {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C", "GIT_CONFIG_COUNT": str(len(settings))}
        for number, (key, value) in enumerate(settings.items()):
            self._environment |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}

    async def clone(self) -> None:
        branch = ("--branch", self._branch) if self._branch else ()
        try:
            await self.run("clone", "--quiet", "--depth", "1", *branch, "--", self._url, ".")
        except SiteError as error:
            is_missing = "not found" in str(error).lower() or "the repository exists" in str(error)
            hint = " A wiki's repository exists only once it has a first page." if is_missing else ""
            raise SiteError(f"{error}{hint}") from None

    async def run(self, *arguments: str) -> str:
        try:
            process = await asyncio.create_subprocess_exec(
                "git",
                *arguments,
                cwd=self._folder,
                env=self._environment,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                start_new_session=True,  # so that ssh has no terminal to ask at, and ends with git
            )
        except FileNotFoundError:
            raise SiteError("git is not installed.") from None
        try:
            output, errors = await process.communicate()
        except asyncio.CancelledError:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
            raise
        if process.returncode:
            said = " ".join(errors.decode(errors="replace").split())
            if "could not read Username" in said:
                said = "the wiki refused the credentials."
            raise SiteError(
                f"git {arguments[0]}: {(said.replace(self._password, '******') if self._password else said)[:300]}"
            )
        return output.decode(errors="replace")
