"""The agent conversations that this machine can continue."""

from typing import TypedDict

from mdauto.workspace.db.facts import Facts


class AgentSession(TypedDict, total=False):
    """A conversation's agent and checkout, and its totals where the program reports them as totals."""

    agent: str
    checkout: str
    cost_usd: float | None
    tokens: dict[str, int] | None


SESSIONS = Facts[AgentSession]("session/")  # by `<slug>/<session id>`
STANDING = Facts[str]("conversation/")  # the session id of each automation with `resume`, by slug
