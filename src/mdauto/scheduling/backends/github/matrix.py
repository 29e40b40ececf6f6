"""Sorting what is due into the workflow's jobs."""

from collections.abc import Callable, Container, Iterable
from typing import Any

from mdauto.errors import AutoError
from mdauto.scheduling.backends.github.needs import NoKey, minutes_for, needs_of
from mdauto.workspace.workspace import Workspace

_LARGEST_MATRIX = 256  # the rest are still due at the next wake


def matrices(
    workspace: Workspace, slugs: Iterable[str], jobs: Container[str], warn: Callable[[str], None]
) -> dict[str, list[dict[str, Any]]]:
    """By job. What fits none is not started, since its failure would serve the slot."""
    found: dict[str, list[dict[str, Any]]] = {}
    for contract in map(workspace.catalog.contract, slugs):
        try:
            job = needs_of(contract, workspace.settings).job
        except NoKey:
            continue
        except AutoError as error:
            warn(f"{error.message} {error.fix}")
            continue
        if job in jobs:
            found.setdefault(job, []).append({"slug": contract.slug, "minutes": minutes_for(contract)})
        else:
            warn(f"{contract.slug} is due, and no job has what it needs. Run `auto schedule install github` again.")
    return {job: matrix[:_LARGEST_MATRIX] for job, matrix in found.items()}
