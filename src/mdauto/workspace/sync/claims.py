"""A claim says that one machine has a slot or key. It is a ref on the remote, which only one push can create."""

import json
import os
from datetime import datetime, timedelta
from typing import NamedTuple

from mdauto import clock, locks, markup
from mdauto.workspace.db import sync
from mdauto.workspace.git import objects
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.sync import outbox
from mdauto.workspace.sync.remote import CLAIMS, Remote
from mdauto.workspace.workspace import Workspace

_KEPT_AFTER_EXPIRY = timedelta(hours=1)
_MAX_DELETED = 200


class Claim(NamedTuple):
    """One machine's claim on a slot or key."""

    ref: str
    commit: str
    expires: datetime
    host: str = "another machine"
    clone: str | None = None
    claimant: str | None = None

    def keeps_out(self, workspace: Workspace, claimant: str | None) -> bool:
        """Return whether the claim keeps this clone from running.

        Its own does not, since its locks know better whether that run is alive.
        """
        is_ours = self.clone == _clone(workspace) or (claimant is not None and self.claimant == claimant)
        return not is_ours and clock.now() < self.expires


def ref_for(workspace: Workspace, slug: str, slot: str | None, key: str | None) -> str:
    what = [workspace.repo.prefix, datetime.fromisoformat(slot).timestamp() if slot else key]
    return f"{CLAIMS}/{slug}/{digest(json.dumps(what).encode())[:16]}"


def known(workspace: Workspace, under: str = CLAIMS) -> dict[str, Claim]:
    """Return the claims as last fetched, by ref."""
    listed = workspace.repo.git.line("for-each-ref", "--format=%(refname) %(objectname) %(subject)", under)
    return {claim.ref: claim for claim in (_parsed(*line.split(" ", 2)) for line in listed.split("\n") if line)}


def _parsed(ref: str, commit: str, message: str) -> Claim:
    try:
        said = json.loads(message)
        expires = datetime.fromisoformat(said["expires"]).astimezone()
        return Claim(ref, commit, expires, markup.one_line(str(said["host"]), 60), said["clone"], said["claimant"])
    except (ValueError, LookupError, TypeError):
        return Claim(ref, commit, clock.now() - _KEPT_AFTER_EXPIRY)


def take(workspace: Workspace, remote: Remote, ref: str, seconds: float, claimant: str | None) -> Claim:
    """Return the claim that stands afterwards, which may be another machine's."""
    existing = known(workspace, ref).get(ref)
    while not (existing and existing.keeps_out(workspace, claimant)):
        expires = clock.stamp(clock.now() + timedelta(seconds=seconds))
        said = {"expires": expires, "host": os.uname().nodename, "clone": _clone(workspace), "claimant": claimant}
        # Taking over is a fast-forward from the old claim, so that only one machine can.
        commit = objects.write_commit(workspace.repo.git, existing and existing.commit, json.dumps(said), {}, ())
        complaint = remote.push(commit, ref)
        if complaint is None:
            return _parsed(ref, commit, json.dumps(said))
        tip = remote.tip()
        has_moved, before = remote.fetch() != tip, existing
        existing = known(workspace, ref).get(ref)
        if existing == before and not has_moved:  # else a rival's claim may have come and gone with its run
            raise remote.refusal("push", complaint)
    return existing


def tidy(workspace: Workspace, remote: Remote) -> None:
    """Give up this clone's claims whose runs have gone out, and delete anyone's that expired a while ago."""
    claims, now = known(workspace).values(), clock.now()
    done = [claim for claim in claims if claim.expires + _KEPT_AFTER_EXPIRY <= now]
    # In this order, since a run is first locked, then journaled, then in the outbox.
    ours = [claim for claim in claims if claim.clone == _clone(workspace) and not _is_running(workspace, claim)]
    if ours:
        runs = [each.receipt for each in (*workspace.journal.outcomes(), *outbox.outcomes(workspace))]
        needed = {ref_for(workspace, run.slug, run.slot, run.key) for run in runs}
        done += [claim for claim in ours if claim.ref not in needed]
    if done:
        remote.delete({claim.ref: claim.commit for claim in done[:_MAX_DELETED]})


def _is_running(workspace: Workspace, claim: Claim) -> bool:
    return locks.is_held(workspace.journal.slug_lock(claim.ref.split("/")[3]))


def _clone(workspace: Workspace) -> str:
    """Return the id that tells this clone from every other, also from a copy of its folder."""
    database = workspace.database
    if sync.CLONE_ID.get(database) is None:
        sync.CLONE_ID.add(database, os.urandom(8).hex())
    return digest(ascii((sync.CLONE_ID.get(database), os.uname().nodename, str(workspace.local))).encode())[:16]
