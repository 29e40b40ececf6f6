"""What a person says with a decision, and how much of that is committed."""

import os
from collections.abc import Collection

from mdauto import limits, markup
from mdauto.errors import AutoError
from mdauto.integrations import secrets
from mdauto.integrations.masking import Mask
from mdauto.workspace.git import diff
from mdauto.workspace.landing.rebase import Rebased
from mdauto.workspace.record.receipt import Receipt, Remarks, line_id, without_names
from mdauto.workspace.workspace import Workspace


def mask_of(workspace: Workspace) -> Mask:
    """Return a mask of the secrets that any contract or agent declares, since a person may paste any of them."""
    declared = {name for each in workspace.catalog.valid() for name in each.secrets}
    declared |= {name for each in workspace.settings.agents.values() for name in each.secrets}
    # The keyring is asked only for what it has, since a locked one takes seconds to refuse each name.
    return secrets.mask_of(declared & {*os.environ, *secrets.stored_names()})


def checked_reason(workspace: Workspace, typed: str | None) -> str | None:
    """Return a reason as it is kept: on one line, and without secrets."""
    if not (typed and typed.strip()):
        return None
    if (length := len(" ".join(typed.split()))) > limits.REASON_CHARACTERS:
        message = f"The reason has {length:,} characters, and may have {limits.REASON_CHARACTERS:,}."
        raise AutoError(message, "Shorten it. Lasting instructions belong in the contract.")
    return markup.one_line(" ".join(mask_of(workspace).text(typed).split()), limits.REASON_CHARACTERS)


def public_part(receipt: Receipt, remarks: Remarks, rebased: Rebased, unnamed: Collection[str]) -> Remarks:
    """Return the remarks without what is private: a reason about a private run, and all about uncommitted lines."""
    committed = {edit.path: edit for edit in rebased.committed if edit.path in remarks.edited}
    known = {
        path: {line_id(line) for side in diff.added_and_removed(edit.base, edit.new) for line in side}
        for path, edit in committed.items()
    }
    typed, cut = (
        {
            path: kept
            for path in known
            if (kept := " ".join(filter(known[path].__contains__, ids.get(path, "").split())))
        }
        for ids in (remarks.typed, remarks.cut)
    )
    public = remarks._replace(
        reason=None if receipt.bare else remarks.reason,
        changed=without_names([*remarks.changed], unnamed),
        turned_down=without_names([*remarks.turned_down], unnamed),
        edited=without_names([*remarks.edited], unnamed),
        typed=typed,
        cut=cut,
    )
    return public._replace(local=public.to_json() != remarks.to_json())
