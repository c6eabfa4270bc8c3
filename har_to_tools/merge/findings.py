"""What discovery found, and what it tried."""

from dataclasses import dataclass, field
from typing import Literal

from har_to_tools.catalog.model import Catalog, LoginForm
from har_to_tools.privacy.vocabulary import Vocabulary

BUNDLES = "scripts"


@dataclass(frozen=True)
class Source:
    kind: str  # a kind of spec, `scripts` or `recording`
    location: str
    operations: int

    def __str__(self) -> str:
        return f"{self.kind} at {self.location}: {self.operations} operation{'s' * (self.operations != 1)}"


@dataclass(frozen=True)
class Disagreement:
    """Between a spec and the traffic. It may quote a recorded value, so it is never written to a catalog."""

    kind: Literal["operation", "field", "type", "enum"]
    target: str
    place: str = ""  # `response.items[].state`, `body.name` or `query.page`
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.target}: {self.place} {self.detail}" if self.place else f"{self.target} is not in the spec"


@dataclass
class Findings:
    specs: list[Catalog] = field(default_factory=list, repr=False)
    bundles: list[Catalog] = field(default_factory=list, repr=False)
    login_form: LoginForm | None = None
    csrf_header: str = ""  # for the session that the form gives
    sources: list[Source] = field(default_factory=list)
    tried: dict[str, str] = field(default_factory=dict)  # each address, and what came of it
    notes: list[str] = field(default_factory=list)
    disagreements: list[Disagreement] = field(default_factory=list)
    vocabulary: Vocabulary = field(default_factory=Vocabulary, repr=False, compare=False)  # of the recordings
    unmatched_overrides: list[str] = field(default_factory=list)  # a sentence for each
    lacks_a_spec: bool = False  # one that the site lists, or a file that one refers to, could not be read

    def lines(self, most: int) -> list[str]:
        """For a person: which sources answered, and the first disagreements."""
        lines = [f"Found {source}." for source in self.sources] + self.notes[:most]
        lines += [f"and {len(self.notes) - most} more notes."] * (len(self.notes) > most)
        if count := len(self.disagreements):
            lines.append(f"The spec and the traffic disagree in {count} place{'s' * (count != 1)}:")
            lines += [f"  {one}" for one in self.disagreements[:most]] + [f"  and {count - most} more"] * (count > most)
        return lines + self.unmatched_overrides

    def add(self, kind: str, location: str, catalog: Catalog) -> None:
        if catalog.operations:
            (self.bundles if kind == BUNDLES else self.specs).append(catalog)
            self.sources.append(Source(kind, location, len(catalog.operations)))
