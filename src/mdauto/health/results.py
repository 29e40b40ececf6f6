"""The results of an audit: of each automation, and of the workspace."""

from typing import TYPE_CHECKING, NamedTuple

from mdauto.findings import Finding
from mdauto.health.freshness import Freshness

if TYPE_CHECKING:  # it loads typing_extensions, which only the JSON needs
    from mdauto.health.json_types import AuditEntry, AuditFinding, AuditReport


class Audited(NamedTuple):
    """The audit of one automation. An invalid one has no freshness."""

    slug: str
    freshness: Freshness | None
    findings: list[Finding]
    last_completed: str | None = None
    due: str | None = None
    next: str | None = None
    paused: str | None = None  # why

    def to_json(self) -> "AuditEntry":
        return {
            "slug": self.slug,
            "freshness": self.freshness,
            "findings": [finding_to_json(finding) for finding in self.findings],
            "last_completed": self.last_completed,
            "due": self.due,
            "next": self.next,
            "paused": self.paused,
        }


class Audit(NamedTuple):
    """The audit of a workspace."""

    findings: list[Finding]  # about the workspace as a whole
    automations: list[Audited]

    def by_slug(self) -> list[tuple[str | None, Finding]]:
        """Return every finding with its automation's slug, or None for the workspace. Errors come first."""
        found: list[tuple[str | None, Finding]] = [(None, finding) for finding in self.findings]
        found += [(each.slug, finding) for each in self.automations for finding in each.findings]
        return sorted(found, key=lambda pair: pair[1].level != "error")

    @property
    def ok(self) -> bool:
        return all(finding.level != "error" for _, finding in self.by_slug())

    def to_json(self) -> "AuditReport":
        return {
            "ok": self.ok,
            "findings": [finding_to_json(finding) for finding in self.findings],
            "automations": [each.to_json() for each in self.automations],
        }


def finding_to_json(finding: Finding) -> "AuditFinding":
    return {
        "code": finding.code,
        "level": finding.level,
        "message": finding.message,
        "fix": finding.fix,
        "run": finding.run,
    }
