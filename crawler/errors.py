"""Errors that `har-crawler` prints as one message. It exits with 1 on these, and with 2 on `InputError`."""


class CrawlError(Exception):
    """The crawl could not be done."""


class SignInError(CrawlError):
    """Signing in did not work."""


class CredentialsRejectedError(SignInError):
    """The site refused the credentials. Trying them again could lock the account."""


class PageError(Exception):
    """One step in the browser failed, as when a page navigates away. The crawl goes on."""


class TabLostError(PageError):
    """The tab crashed, hung or closed, and must be replaced."""
