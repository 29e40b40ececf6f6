"""The server's tokens and dashboard sessions, each stored under the digest of its secret."""

from typing import Any, Literal, NamedTuple, TypedDict

from mdauto.workspace.db.database import Database
from mdauto.workspace.db.facts import Facts

Role = Literal["admin", "member", "read-only"]


class Token(NamedTuple):
    """A token, without its secret."""

    id: str
    name: str
    role: Role
    created: str
    api_only: bool = False  # it opens no session, so whoever holds it cannot pass for a person
    while_serving: bool = False  # it is valid only while the `auto serve` that printed it lives


class Session(TypedDict):
    """A login to the dashboard."""

    token: str  # the digest of the secret that opened it
    ends: float  # a Unix time


class SentForm(TypedDict):
    """The answer to a form that was carried out."""

    at: float  # a Unix time
    headers: list[tuple[str, str]]


SESSIONS = Facts[Session]("login/")
SENT_FORMS = Facts[SentForm]("form/")
_TOKENS = Facts[dict[str, Any]]("token/")


def get(database: Database, key: str) -> Token | None:
    stored = _TOKENS.get(database, key)
    return Token(**stored) if stored else None


def by_key(database: Database) -> dict[str, Token]:
    """Return every stored token, also those that are no longer valid."""
    return {key: Token(**stored) for key, stored in _TOKENS.all(database).items()}


def add(database: Database, key: str, token: Token) -> None:
    _TOKENS.set(database, token._asdict(), key)


def delete(database: Database, key: str) -> None:
    _TOKENS.delete(database, key)
