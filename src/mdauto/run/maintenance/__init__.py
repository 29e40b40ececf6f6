"""Keeping the record true and small."""

from mdauto.workspace.landing.edits import Edit, Proposal
from mdauto.workspace.record import trailers


def proposal(subject: str, kind: str, edits: list[Edit]) -> Proposal:
    return Proposal(f"{subject}\n\n{trailers.UPKEEP}: {kind}\n", edits)
