"""Which roles reached an endpoint, and which the site refused."""

from dataclasses import dataclass

from har_to_tools.har.reader import Exchange
from har_to_tools.har.roles import MAX_ROLES, REFUSED_STATUSES

_NO_ROLES: frozenset[str] = frozenset()  # shared, as most recordings have none


@dataclass(slots=True)
class RoleEvidence:
    """The roles that sent requests to an endpoint, by what came of them."""

    served: frozenset[str] = _NO_ROLES
    held: frozenset[str] = _NO_ROLES  # their pages offer it, but the site was never asked
    refused: frozenset[str] = _NO_ROLES

    def add(self, role: str, exchange: Exchange) -> None:
        """Note a request. Other errors say nothing of the role, nor does a redirect of a GET, as to the login page."""
        status = exchange.status
        if exchange.held:
            self.held |= {role}
        elif status in REFUSED_STATUSES:
            self.refused |= {role}
        elif 200 <= status < 300 or status == 304 or (300 <= status < 400 and exchange.request.method != "GET"):
            self.served |= {role}

    def merge(self, other: "RoleEvidence") -> None:
        self.served |= other.served
        self.held |= other.held
        self.refused |= other.refused

    def conclude(self, *, is_sent: bool) -> tuple[list[str], list[str]]:
        """Return the roles that reached it, and those that were refused. One success outweighs any refusals.

        A held request counts only if none was sent, so that it is never taken for the site's consent.
        """
        reached = self.served if is_sent else self.held
        return sorted(reached)[:MAX_ROLES], sorted(self.refused - reached)[:MAX_ROLES]
