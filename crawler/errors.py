"""Errors that `har-crawler` prints as one message. It exits with 1 on these, and with 2 on `InputError`."""


class CrawlError(Exception):
    """The crawl could not be done."""


class BusyError(CrawlError):
    """Another process is at work on the same folder."""


class CrawlInterruptedError(CrawlError):
    """It was asked to stop before it had anything."""


class SignInError(CrawlError):
    """Signing in did not work."""


class SignInUnclearError(SignInError):
    """The password was sent, and the site neither accepted nor clearly refused it. Try again only rarely."""


class CredentialsRejectedError(SignInError):
    """The site refused the credentials. Trying them again could lock the account."""


class PageError(Exception):
    """One step in the browser failed, as when a page navigates away. The crawl goes on."""


class TabLostError(PageError):
    """The tab crashed, hung or closed, and must be replaced."""
