"""Errors that the commands print as one line, and helpers for their messages."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(Exception):
    """A file, option or name that the user gave cannot be used. Commands exit with 2."""


class NotUtf8Error(InputError):
    """A text file is not encoded as UTF-8."""

    def __init__(self, name: object) -> None:
        super().__init__(f"{name}: not UTF-8 text. Save it as UTF-8.")


class WriteRefusedError(InputError):
    """The call would write, or might, and writes are not allowed; or the site denies it. Nothing was sent."""


class LeakError(InputError):
    """A file or page that was about to be written holds a credential. Nothing was written."""


class OverridesError(InputError):
    """A site's `overrides.toml` cannot be used."""


class SiteError(Exception):
    """The site, or a service, did not do what was asked. Commands exit with 1."""


class NothingFoundError(SiteError):
    """No spec was found on the site, and its scripts show no API call."""


class UnreachableError(SiteError):
    """A request got no usable response. `may_have_arrived` is false only if it was certainly not sent."""

    def __init__(self, message: str, *, reason: str = "", may_have_arrived: bool = True) -> None:
        super().__init__(message)
        self.reason = reason or message.rstrip(".")  # for a list that already shows the URL
        self.may_have_arrived = may_have_arrived


class ProcessDiedError(Exception):
    """A forked process ended without giving its result. Commands exit with 1."""


class CrawlError(Exception):
    """The crawl could not be done. Commands exit with 1.

    It is defined here, and not in `crawler`, so that both packages can raise the same sign-in errors.
    """


class SignInError(SiteError, CrawlError):
    """Signing in did not work, in a browser or over plain HTTP."""

    role = ""  # of the login that failed, if the site has several


class SignInOutageError(SignInError):
    """Signing in failed for a reason on the site's side, which says nothing about the credentials."""


class SignInUnclearError(SignInError):
    """The password was sent, and the site neither accepted nor clearly refused it. Try again only rarely."""


class CredentialsRejectedError(SignInError):
    """The site refused the credentials. Trying them again could lock the account."""


class SupersededError(CrawlError):
    """Another worker has taken the site over, so this run may store and publish nothing more."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn the failed import of an optional package into an error that names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"This needs {error.name}. Install it with: pip install 'har-to-tools[{extra}]'") from None


def printable(text: str) -> str:
    """Replace control characters with `?`, so that text from a site cannot control the terminal."""
    return "".join(character if character.isprintable() or character == "\n" else "?" for character in text)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the nearest valid spelling, or an empty string if none is near."""
    nearest = get_close_matches(word.lower(), list(choices), n=1, cutoff=0.6)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""
