"""The error for a repository that could not be used. Its reason decides whether a run is tried again."""

from mdauto.errors import RunFailure
from mdauto.vocabulary import Reason

FIXES: dict[Reason, str] = {
    Reason.AUTH: "Check the address. For GitHub over https, list GITHUB_TOKEN in the contract's `secrets`; "
    "otherwise make `git ls-remote` work on it without asking anything.",
    Reason.CONFIG: "Check this entry of `repos`, and that git can use the repository from a terminal.",
    Reason.NETWORK: "Check the connection, then try again. A large repository may need a longer `timeout`.",
}


class RepoError(RunFailure):
    def __init__(self, reason: Reason, message: str, fix: str = "") -> None:
        super().__init__(reason, message, fix or FIXES[reason])
