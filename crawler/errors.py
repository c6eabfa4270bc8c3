"""The crawler's own errors. Their base, `CrawlError`, and the sign-in errors are in `har_to_tools.errors`."""

from har_to_tools.errors import CrawlError, CredentialsRejectedError, SignInError


class BusyError(CrawlError):
    """Another process is using the same folder."""


class CrawlInterruptedError(CrawlError):
    """The crawl was asked to stop before it had recorded anything."""


class BrowserStartError(CrawlError):
    """There is no Chromium, or it does not start."""


class SiteUnreachableError(CrawlError):
    """The site's first page, or its sign-in URL, gave no usable response."""


class CertificateError(SiteUnreachableError):
    """The site's TLS certificate is not trusted."""


class ProxyError(SiteUnreachableError):
    """The upstream proxy cannot be reached, or refuses."""


class LoginNeededError(SignInError):
    """The site asks to sign in, and the settings have no account."""


class NoFormError(SignInError):
    """The page never asked for credentials."""


class CodeNeededError(SignInError):
    """The site asks for a one-time code, and the settings have no secret to make one from."""


class SessionExpiredError(CredentialsRejectedError):
    """The site no longer accepts the saved session."""


class PageError(Exception):
    """One step in the browser failed, as when a page navigates away. The crawl goes on."""


class TabLostError(PageError):
    """The tab crashed, hung or closed, and must be replaced."""
