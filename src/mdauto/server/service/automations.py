"""Reading, editing and pausing automations. A contract is checked, then written byte for byte and not committed."""

import os
from datetime import timedelta
from pathlib import Path

from mdauto import files, limits, markup
from mdauto.authoring import listing
from mdauto.contract.checking import check_contract
from mdauto.contract.formats import KEBAB_CASE
from mdauto.contract.model import Contract
from mdauto.errors import AutoError, InvalidFile
from mdauto.run import validate
from mdauto.scheduling import approval, pauses
from mdauto.server.service.approval_gate import editing_lock
from mdauto.server.service.caller import Caller, require_automation, require_change, visible_slugs
from mdauto.server.service.errors import Conflict, Forbidden, TooLarge
from mdauto.workspace.catalog import FOLDER
from mdauto.workspace.db import slugs
from mdauto.workspace.landing import lander
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace

MAX_SLUG_LENGTH = 100


class AutomationDetails(listing.Automation):
    """An automation with its `text`, the `digest` that an update needs, its approval, and why it is paused."""

    text: str
    digest: str
    approval: str | None
    approved: bool
    paused: str | None


def list_automations(workspace: Workspace, caller: Caller) -> list[listing.Automation]:
    """Return the automations that the caller may see, as `auto list --json` gives them."""
    visible = visible_slugs(workspace, caller)
    return [each for each in listing.automations(workspace) if visible is None or each["slug"] in visible]


def get_automation(workspace: Workspace, caller: Caller, slug: str) -> AutomationDetails:
    """Return one automation's entry in the list, with its text, its approval and its pause."""
    require_automation(workspace, caller, slug)
    file = _file(workspace, slug)
    # A link may lead out of the workspace, and so may a problem that quotes what is there.
    if not file.resolve().is_relative_to(workspace.root.resolve()):
        raise Forbidden(f"{FOLDER}/{slug}.md is a link that leaves the workspace, so it is not served.")
    content = files.read_regular(file.resolve(), limits.CONTRACT_BYTES + 1) or b""
    entry = next((each for each in listing.automations(workspace) if each["slug"] == slug), None)
    if entry is None:
        raise Conflict(f"{slug} has just been deleted.")
    contract = workspace.catalog.contract(slug) if entry["valid"] else None
    status = approval.status_of(workspace, contract) if contract else None
    pause = pauses.pause_of(workspace, contract) if contract else None
    return {
        **entry,
        "text": content.decode(errors="replace"),
        "digest": digest(content),
        "approval": status.state if status else None,
        "approved": bool(status and status.allows),
        "paused": pause.why if pause else None,
    }


def get_contract(workspace: Workspace, caller: Caller, slug: str) -> Contract:
    """Return the parsed contract, or raise InvalidFile if it has faults."""
    require_automation(workspace, caller, slug)
    return workspace.catalog.contract(slug)


def check_text(workspace: Workspace, slug: str, text: str) -> Contract:
    """Return the contract that this text would be, or raise InvalidFile with the faults that `auto validate` finds."""
    if not KEBAB_CASE.fullmatch(slug) or len(slug) > MAX_SLUG_LENGTH or slug == "readme":
        fix = f"Use up to {MAX_SLUG_LENGTH} lowercase letters, digits and hyphens, as in release-watch."
        raise AutoError(f"{slug[:MAX_SLUG_LENGTH]!r} cannot be a slug.", fix)
    content = text.encode(errors="surrogatepass")  # the check then refuses it as not UTF-8
    if len(content) > limits.CONTRACT_BYTES:
        raise TooLarge(f"A contract is at most {limits.CONTRACT_BYTES // limits.MB} MB.")
    data = check_contract(f"{FOLDER}/{slug}.md", content)
    if problems := validate.problems_before_saving(workspace, data):
        raise InvalidFile(problems)
    return Contract.from_data(data)


def create_automation(workspace: Workspace, caller: Caller, slug: str, text: str) -> AutomationDetails:
    """Write a new contract, and return it as `get_automation` does. A member must be its only `author`."""
    require_change(caller)
    contract = check_text(workspace, slug, text)
    if not caller.sees_everything and set(contract.author) != {caller.name}:
        raise Forbidden("A member creates only automations of their own.", f"Write `author: {caller.name}`.")
    with editing_lock(workspace, slug):
        if os.path.lexists(_file(workspace, slug)):
            raise Conflict(f"The slug {slug} is taken.", "Choose another, or update that automation.")
        if not caller.sees_everything and workspace.history.anywhere(slug=slug, limit=1):
            raise Conflict(f"The slug {slug} has the runs of an earlier automation.", "Choose another.")
        slugs.forget(workspace.database, slug)
        _write(workspace, slug, None, text.encode())
        return get_automation(workspace, caller, slug)


def update_automation(workspace: Workspace, caller: Caller, slug: str, text: str, digest: str) -> AutomationDetails:
    """Replace a contract, and return it as it now is. If it no longer has this `digest`, raise Conflict."""
    require_change(caller)
    require_automation(workspace, caller, slug)
    contract = check_text(workspace, slug, text)
    with editing_lock(workspace, slug):
        old = _require_unchanged(workspace, caller, slug, digest)
        if not caller.sees_everything and set(contract.author) != set(workspace.catalog.contract(slug).author):
            raise Forbidden("Only an admin may change an automation's `author`.")
        _write(workspace, slug, old, text.encode())
        return get_automation(workspace, caller, slug)


def delete_automation(workspace: Workspace, caller: Caller, slug: str, digest: str | None = None) -> None:
    """Remove the contract and its approval. Its outputs and pages stay."""
    require_change(caller)
    require_automation(workspace, caller, slug)
    with editing_lock(workspace, slug):
        _write(workspace, slug, _require_unchanged(workspace, caller, slug, digest), None)
        slugs.forget(workspace.database, slug)


def pause(
    workspace: Workspace, caller: Caller, slug: str, length: timedelta | None = None, reason: str | None = None
) -> None:
    """Keep an automation from running unattended, for `length` or until it is resumed."""
    require_change(caller)
    require_automation(workspace, caller, slug)
    pauses.pause(workspace, slug, length, reason and markup.one_line(markup.spelt(reason), 200))


def get_pause(workspace: Workspace, caller: Caller, slug: str) -> pauses.Pause | None:
    return pauses.pause_of(workspace, get_contract(workspace, caller, slug))


def resume(workspace: Workspace, caller: Caller, slug: str) -> None:
    """End an automation's own pause. One of its project, or of everything, stays."""
    require_change(caller)
    require_automation(workspace, caller, slug)
    pauses.resume(workspace, slug)


def _file(workspace: Workspace, slug: str) -> Path:
    return workspace.root / FOLDER / f"{slug}.md"


def _require_unchanged(workspace: Workspace, caller: Caller, slug: str, expected: str | None) -> bytes:
    require_automation(workspace, caller, slug)  # again, now that nobody else can change it
    content = files.read_regular(_file(workspace, slug), limits.CONTRACT_BYTES + 1)
    if content is None:
        raise Forbidden(f"{FOLDER}/{slug}.md is not a plain file.", "Change it on the machine itself.")
    if expected not in (None, digest(content)):
        raise Conflict(f"{slug} has changed since you read it.", "Read it again, and make your change to that.")
    return content


def _write(workspace: Workspace, slug: str, old: bytes | None, new: bytes | None) -> None:
    """Replace a contract, or raise Conflict and leave it as an editor has just saved it."""
    file = _file(workspace, slug)
    lander.rewrite(workspace.repo, file, lambda current: new if current == old else current)
    if files.read(file) != new:
        raise Conflict(f"{slug} has changed since you read it.", "Read it again, and make your change to that.")
