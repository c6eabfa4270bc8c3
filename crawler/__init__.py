"""Sign in to a backoffice, click through it while holding back every write, and record the traffic."""

from crawler.config.file import Config, load_config
from crawler.config.site import Login, Site
from crawler.errors import CrawlError, CredentialsRejectedError, SignInError
from crawler.explore.explorer import Stop
from crawler.result import CrawlResult, Progress
from crawler.run import crawl

__all__ = [
    "Config",
    "CrawlError",
    "CrawlResult",
    "CredentialsRejectedError",
    "Login",
    "Progress",
    "SignInError",
    "Site",
    "Stop",
    "crawl",
    "load_config",
]
