"""The kind of a run's failure, told from the class of its error or from why its crawl stopped."""

import errno
from typing import Literal

from crawler import errors as crawl_errors
from crawler.explore.explorer import Stop
from har_to_tools import errors
from har_to_tools.history.database import StoreError
from har_to_tools.history.runs import FailureCause

_BY_ERROR: dict[type, FailureCause] = {
    crawl_errors.SessionExpiredError: "session-expired",
    crawl_errors.NoFormError: "no-form",
    crawl_errors.CodeNeededError: "code-needed",
    crawl_errors.LoginNeededError: "login-needed",
    crawl_errors.CertificateError: "certificate",
    crawl_errors.ProxyError: "proxy",
    crawl_errors.SiteUnreachableError: "unreachable",
    crawl_errors.BrowserStartError: "no-browser",
    crawl_errors.PageError: "browser-lost",
    errors.CredentialsRejectedError: "rejected",
    errors.SignInOutageError: "unreachable",
    errors.SignInUnclearError: "sign-in-unclear",
    errors.SignInError: "sign-in",
    errors.OverridesError: "overrides",
    StoreError: "store",
}
_BY_STOP: dict[Stop, FailureCause] = {
    Stop.SIGNED_OUT: "signed-out",
    Stop.BROWSER_LOST: "browser-lost",
    Stop.SITE_LOST: "unreachable",
    Stop.CANNOT_RECORD: "disk",
}


def cause_of_error(error: BaseException) -> FailureCause | Literal[""]:
    """Return the cause for the error's nearest known class. Empty if it has none."""
    for original in (error, error.__context__):  # a failed write is often raised again as an `InputError`
        if isinstance(original, OSError) and original.errno in (errno.ENOSPC, errno.EDQUOT):
            return "disk"
    return next((_BY_ERROR[base] for base in type(error).__mro__ if base in _BY_ERROR), "")


def cause_of_stop(stop: Stop) -> FailureCause | Literal[""]:
    return _BY_STOP.get(stop, "")
