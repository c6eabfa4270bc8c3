"""Sign in to a backoffice, click through it while holding back every write, and record the traffic."""

from typing import TYPE_CHECKING

from har_to_tools.lazy import load_on_use

if TYPE_CHECKING:
    from crawler.explore.explorer import Stop
    from crawler.result import CrawlResult, Progress
    from crawler.run import crawl
    from har_to_tools.config.load import Config, load_config
    from har_to_tools.config.site import Login, Site
    from har_to_tools.errors import CrawlError, CredentialsRejectedError, SignInError, SignInUnclearError
else:  # every command imports this package, and few need much of it
    __getattr__, __dir__ = load_on_use(
        __name__,
        {
            "crawler.explore.explorer": ("Stop",),
            "crawler.result": ("CrawlResult", "Progress"),
            "crawler.run": ("crawl",),
            "har_to_tools.config.load": ("Config", "load_config"),
            "har_to_tools.config.site": ("Login", "Site"),
            "har_to_tools.errors": ("CrawlError", "CredentialsRejectedError", "SignInError", "SignInUnclearError"),
        },
    )

__all__ = [
    "Config",
    "CrawlError",
    "CrawlResult",
    "CredentialsRejectedError",
    "Login",
    "Progress",
    "SignInError",
    "SignInUnclearError",
    "Site",
    "Stop",
    "crawl",
    "load_config",
]
