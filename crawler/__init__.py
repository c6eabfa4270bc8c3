"""Sign in to a backoffice, click through it while holding back every write, and record the traffic."""

from crawler.explore.explorer import Stop
from crawler.result import CrawlResult, Progress
from crawler.run import crawl
from har_to_tools.config.load import Config, load_config
from har_to_tools.config.site import Login, Site
from har_to_tools.errors import CrawlError, CredentialsRejectedError, SignInError, SignInUnclearError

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
