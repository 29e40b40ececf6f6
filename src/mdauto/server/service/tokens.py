"""Tokens, and the dashboard sessions made from them. Only digests are stored, and a session ends with its token."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager

from mdauto import clock, locks
from mdauto.errors import AutoError
from mdauto.run.review.decide import refuse_inside_a_run
from mdauto.server.service.caller import Caller
from mdauto.server.service.errors import Forbidden, NotFound, Unauthenticated
from mdauto.workspace.db import tokens as stored
from mdauto.workspace.db.tokens import SESSIONS, Role, Token
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace

SESSION_SECONDS = 30 * 86400
_HOW_TO_GET_ONE = "Open the login link that `auto serve` printed, or make a token with `auto token make`."


def make_token(workspace: Workspace, name: str, role: Role, *, api_only: bool = False) -> tuple[Token, str]:
    """Store a new token, and return it with its secret, which cannot be had again."""
    if not (0 < len(name) <= 100 and name.isprintable() and name == name.strip()):
        raise AutoError("A token's name is 1 to 100 printable characters.")
    token = Token(secrets.token_hex(4), name, role, clock.stamp(clock.now()), api_only)
    refuse_inside_a_run("token make")
    return token, _store(workspace, token)


@contextmanager
def serving_token(workspace: Workspace) -> Iterator[str]:
    """Yield the secret of an admin's token that is void once this process has ended, however it ends."""
    refuse_inside_a_run("serve")
    token = Token(secrets.token_hex(4), "owner", "admin", clock.stamp(clock.now()), while_serving=True)
    with locks.wait_for(workspace.local / "serving" / token.id):
        try:
            yield _store(workspace, token)
        finally:
            (workspace.local / "serving" / token.id).unlink(missing_ok=True)
            _delete_expired(workspace)


def list_tokens(workspace: Workspace) -> list[Token]:
    """Return the valid tokens, oldest first."""
    return sorted(_valid(workspace).values(), key=lambda token: token.created)


def revoke_tokens(workspace: Workspace, id_or_name: str) -> list[Token]:
    """Revoke the token with this id, or all with this name, and return them. It holds from the next request on."""
    revoked = {key: token for key, token in _valid(workspace).items() if id_or_name in (token.id, token.name)}
    if not revoked:
        raise NotFound("No token has that id or name.", "`auto token list` shows them.")
    for key in revoked:
        stored.delete(workspace.database, key)
    _delete_expired(workspace)
    return list(revoked.values())


def caller_of_token(workspace: Workspace, secret: str) -> Caller:
    """Return the caller whom a bearer token stands for, or raise Unauthenticated."""
    token = _token(workspace, _digest(secret))
    return Caller(token.name, token.role)


def open_session(workspace: Workspace, secret: str) -> str:
    """Open a session with a token's secret, and return the session's secret."""
    if _token(workspace, _digest(secret)).api_only:
        raise Forbidden("This token is for the API only.", _HOW_TO_GET_ONE)
    _delete_expired(workspace)
    session, ends = secrets.token_urlsafe(32), time.time() + SESSION_SECONDS
    SESSIONS.set(workspace.database, {"token": _digest(secret), "ends": ends}, _digest(session))
    return session


def caller_of_session(workspace: Workspace, session: str) -> Caller:
    """Return the person whom a session's secret stands for, or raise Unauthenticated."""
    found = SESSIONS.get(workspace.database, _digest(session))
    if found is None or found["ends"] < time.time():
        raise Unauthenticated("You are not logged in.", _HOW_TO_GET_ONE)
    token = _token(workspace, found["token"])
    return Caller(token.name, token.role, is_person=True)


def close_session(workspace: Workspace, session: str) -> None:
    SESSIONS.delete(workspace.database, _digest(session))


def _digest(secret: str) -> str:
    """Return the key that a secret is stored under.

    A secret has 256 random bits, so it needs no slow hash, and the time of a look-up by digest betrays nothing.
    """
    return digest(secret.encode(errors="replace"))


def _store(workspace: Workspace, token: Token) -> str:
    secret = f"auto_{secrets.token_urlsafe(32)}"
    stored.add(workspace.database, _digest(secret), token)
    return secret


def _token(workspace: Workspace, key: str) -> Token:
    token = stored.get(workspace.database, key)
    if token is None or not _is_valid(workspace, token):
        raise Unauthenticated("That token is unknown, or has been revoked.", _HOW_TO_GET_ONE)
    return token


def _is_valid(workspace: Workspace, token: Token) -> bool:
    return not token.while_serving or locks.is_held(workspace.local / "serving" / token.id)


def _valid(workspace: Workspace) -> dict[str, Token]:
    return {key: token for key, token in stored.by_key(workspace.database).items() if _is_valid(workspace, token)}


def _delete_expired(workspace: Workspace) -> None:
    """Delete the tokens of servers that have ended, and the sessions that have expired or lost their token."""
    database = workspace.database
    sessions, tokens = SESSIONS.all(database), stored.by_key(database)  # read first, so that new ones are spared
    valid = _valid(workspace)
    for key in tokens.keys() - valid.keys():
        stored.delete(database, key)
    for key, session in sessions.items():
        if session["token"] not in valid or session["ends"] < time.time():
            SESSIONS.delete(database, key)
