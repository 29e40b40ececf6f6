"""What the audit says."""

from typing import Any, NamedTuple

from mdauto.findings import Finding


class Audited(NamedTuple):
    """One automation. An invalid one has no freshness."""

    slug: str
    freshness: str | None
    findings: list[Finding]
    last_completed: str | None = None
    due: str | None = None
    next: str | None = None
    paused: str | None = None


class Audit(NamedTuple):
    findings: list[Finding]  # about the workspace as a whole
    automations: list[Audited]

    def by_slug(self) -> list[tuple[str | None, Finding]]:
        """Every finding, errors first."""
        found: list[tuple[str | None, Finding]] = [(None, finding) for finding in self.findings]
        found += [(each.slug, finding) for each in self.automations for finding in each.findings]
        return sorted(found, key=lambda pair: pair[1].level != "error")

    @property
    def ok(self) -> bool:
        return all(finding.level != "error" for _, finding in self.by_slug())

    def to_json(self) -> dict[str, Any]:
        def listed(findings: list[Finding]) -> list[dict[str, Any]]:
            return [finding._asdict() for finding in findings]

        automations = [each._asdict() | {"findings": listed(each.findings)} for each in self.automations]
        return {"ok": self.ok, "findings": listed(self.findings), "automations": automations}
