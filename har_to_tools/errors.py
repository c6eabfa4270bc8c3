"""Errors that the commands print as one line."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(Exception):
    """A file, option or name that the user gave cannot be used. Commands exit with 2."""


class NotUtf8Error(InputError):
    def __init__(self, name: object) -> None:
        super().__init__(f"{name}: not UTF-8 text. Save it as UTF-8.")


class WriteRefusedError(InputError):
    """The call would write, or might, and writes are not allowed; or the site denies it. Nothing was sent."""


class LeakError(InputError):
    """A file or page that was about to be written holds a credential. Nothing was written."""


class SiteError(Exception):
    """The site, or a service, did not do what was asked. Commands exit with 1."""


class NothingFoundError(SiteError):
    """The site has no spec to be found, and its scripts show no call."""


class UnreachableError(SiteError):
    def __init__(self, message: str, *, may_have_arrived: bool = True) -> None:
        super().__init__(message)
        self.may_have_arrived = may_have_arrived


class SignInFailedError(SiteError):
    """Signing in without a browser did not work."""


class SignInUnclearError(SignInFailedError):
    """The password was sent, and the site neither accepted nor clearly refused it. Try again only rarely."""


class PasswordRejectedError(SignInFailedError):
    """The site refused the credentials. Trying them again could lock the account."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Around the import of a package that is not installed by default."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"This needs {error.name}. Install it with: pip install 'har-to-tools[{extra}]'") from None


def printable(text: str) -> str:
    """A site's text must not reach the terminal as a control sequence."""
    return "".join(character if character.isprintable() or character == "\n" else "?" for character in text)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence naming the nearest valid spelling, or nothing if none is near."""
    nearest = get_close_matches(word.lower(), list(choices), n=1, cutoff=0.6)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""
