"""The crawler and the HTTP session raise the same sign-in errors."""

import pytest

from crawler import CrawlError, CredentialsRejectedError, SignInError, SignInUnclearError
from har_to_tools import SiteError
from har_to_tools.auth.failures import SignInFailure
from har_to_tools.errors import SignInOutageError


@pytest.mark.parametrize(
    ("kind", "error_type"),
    [("refused", CredentialsRejectedError), ("unclear", SignInUnclearError), ("unchecked", SignInOutageError)],
)
def test_each_failure_has_an_error_that_callers_of_both_packages_catch(kind, error_type):
    error = SignInFailure(kind, "status 418").to_error()
    assert type(error) is error_type
    assert all(isinstance(error, base) for base in (SignInError, CrawlError, SiteError))


def test_crawl_errors_and_site_errors_are_otherwise_unrelated():
    assert not issubclass(CrawlError, SiteError)
    assert not issubclass(SiteError, CrawlError)
