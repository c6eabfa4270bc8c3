"""What discovery found, and what it tried."""

from dataclasses import dataclass, field
from typing import Literal

from har_to_tools.catalog.model import Catalog, LoginForm
from har_to_tools.privacy.vocabulary import Vocabulary

SCRIPTS_KIND = "scripts"  # the kind of source for an app's scripts

MismatchKind = Literal["operation", "field", "type", "enum"]


@dataclass(frozen=True)
class SourceSummary:
    """A spec, script or recording in which operations were found."""

    kind: str  # a kind of spec, `scripts` or `recording`
    location: str
    operations: int

    def __str__(self) -> str:
        return f"{self.kind} at {self.location}: {_count(self.operations, 'operation')}"


@dataclass(frozen=True)
class Mismatch:
    """A difference between a spec and the traffic. It may quote a recorded value, so no catalog ever holds it."""

    kind: MismatchKind
    target: str
    place: str = ""  # a field path: `reply.items[].state`, `error.code`, `body.name` or `query.page`
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.target}: {self.place} {self.detail}" if self.place else f"{self.target} is not in the spec"


@dataclass
class Findings:
    """The report of a discovery: which sources it found, what it tried, and where spec and traffic disagree."""

    specs: list[Catalog] = field(default_factory=list, repr=False)
    bundles: list[Catalog] = field(default_factory=list, repr=False)  # the operations found in scripts
    script_sources: dict[str, bytes] = field(default_factory=dict, repr=False)  # by URL; traffic shows their RPC calls
    login_form: LoginForm | None = None
    csrf_header: str = ""  # required in the session that the login form starts
    sources: list[SourceSummary] = field(default_factory=list)
    tried: dict[str, str] = field(default_factory=dict)  # each URL that was probed, and the result
    notes: list[str] = field(default_factory=list)
    disagreements: list[Mismatch] = field(default_factory=list)
    vocabulary: Vocabulary = field(default_factory=Vocabulary, repr=False, compare=False)  # of the recordings
    unmatched_overrides: list[str] = field(default_factory=list)  # a message for each
    lacks_a_spec: bool = False  # a spec that the site lists, or a file that a spec refers to, could not be read

    def lines(self, limit: int) -> list[str]:
        """Summarise the findings for the user, with at most `limit` notes and `limit` mismatches."""
        lines = [f"Found {source}." for source in self.sources]
        lines += self.notes[:limit]
        if len(self.notes) > limit:
            lines.append(f"and {len(self.notes) - limit} more notes.")
        if count := len(self.disagreements):
            lines.append(f"The spec and the traffic disagree in {_count(count, 'place')}:")
            lines += [f"  {mismatch}" for mismatch in self.disagreements[:limit]]
            if count > limit:
                lines.append(f"  and {count - limit} more")
        return lines + self.unmatched_overrides

    def joined_with(self, other: "Findings") -> "Findings":
        """Add what a search with another login found. A spec lacks a part only if no login could read it whole."""
        with_specs = [findings for findings in (self, other) if findings.specs] or [self]
        return Findings(
            specs=self.specs + [spec for spec in other.specs if spec not in self.specs],
            bundles=self.bundles + [bundle for bundle in other.bundles if bundle not in self.bundles],
            script_sources=other.script_sources | self.script_sources,
            login_form=self.login_form or other.login_form,
            csrf_header=self.csrf_header or other.csrf_header,
            sources=list(dict.fromkeys(self.sources + other.sources)),
            tried=other.tried | self.tried,
            notes=list(dict.fromkeys(self.notes + other.notes)),
            lacks_a_spec=all(findings.lacks_a_spec for findings in with_specs),
        )

    def add(self, kind: str, location: str, catalog: Catalog) -> None:
        """Add the catalog that was read from a spec or from scripts, unless it is empty."""
        if not catalog.operations:
            return
        catalogs = self.bundles if kind == SCRIPTS_KIND else self.specs
        catalogs.append(catalog)
        self.sources.append(SourceSummary(kind, location, len(catalog.operations)))


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"
