"""What this clone remembers about syncing."""

from typing import TypedDict

from mdauto.workspace.db.facts import Facts


class LastSync(TypedDict, total=False):
    """How the last sync went: `behind` if it worked, else `error` with `offline`, `passing` and `since`."""

    number: int
    at: str
    behind: str | None
    error: str
    offline: bool
    passing: bool  # the error is likely to clear by itself
    since: str


LAST = Facts[LastSync]("sync/last")
CLAIM_REFUSED = Facts[str]("sync/claim-refused")
CLONE_ID = Facts[str]("sync/clone")
TIPS = Facts[str]("sync/tip/")  # by `<remote>/<branch>`
BRANCHES = Facts[str]("sync/branch/")  # the default one, by remote
