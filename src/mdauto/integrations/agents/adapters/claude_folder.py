"""The folder with Claude Code's login and conversations, and with settings that the person's next start obeys."""

import glob
import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from mdauto.integrations.agents import logins, own_settings
from mdauto.integrations.agents.grants import Grants
from mdauto.integrations.agents.protocol import Invocation, Launch
from mdauto.integrations.process.policy import Needs

_LOGIN = ".credentials.json"
_OBEYED = ("settings.json", "CLAUDE.md", "rules", "hooks", "plugins", "skills", "commands", "agents", "local")
_OTHER_WORK = ("history.jsonl", "file-history", "paste-cache", "plans", "backups", "debug", "shell-snapshots", "ide")
_RENEWS_BEFORE = 600  # seconds


def real(env: Mapping[str, str]) -> Path:
    return own_settings.folder(env, "CLAUDE_CONFIG_DIR", ".claude")


def account_file(env: Mapping[str, str]) -> Path:
    return own_settings.folder(env, "CLAUDE_CONFIG_DIR", "") / ".claude.json"


def added_to(launch: Launch, invocation: Invocation) -> Launch:
    """Return a launch with its folder.

    The program's file tools stay out of the person's. A command would not, so then it gets a stand-in, with the login
    and one conversation.
    """
    theirs, account, stand_in = real(invocation.env), account_file(invocation.env), invocation.private / "claude"
    theirs.mkdir(mode=0o700, parents=True, exist_ok=True)
    transcript = invocation.session and f"*/{glob.escape(invocation.session).replace('/', '')}.jsonl"
    can_stray = Grants.of(invocation.tools).runs_commands and invocation.is_held
    if not (can_stray or own_settings.kept_conversation(theirs, transcript)):
        obeyed = [account, *(theirs / name for name in _OBEYED)]
        hidden = [*(theirs / name for name in (*_OTHER_WORK, own_settings.CONVERSATIONS)), *_others(invocation)]
        return launch._replace(needs=launch.needs.plus(Needs(state=[theirs], read_only=obeyed, hidden=hidden)))
    conversation = own_settings.conversation_folder(theirs, "projects", transcript)
    own_settings.write(stand_in / account.name, json.dumps(own_settings.read(account)))
    own_settings.link(stand_in / "projects", conversation)
    return launch._replace(
        env={**launch.env, "CLAUDE_CONFIG_DIR": str(stand_in)},
        needs=launch.needs.plus(Needs(state=[conversation])),
        lending_login=partial(logins.lending, theirs, stand_in, [_LOGIN], partial(_is_due, theirs / _LOGIN)),
    )


def _others(invocation: Invocation) -> list[Path]:
    """Return the folders of transcripts, but for this folder's and this conversation's. It shortens a long name."""
    ours = re.sub(r"[^A-Za-z0-9]", "-", str(invocation.folder))[:200]
    return [
        folder
        for folder in (real(invocation.env) / "projects").glob("*")
        if folder.name[:200] != ours and not (folder / f"{invocation.session}.jsonl").exists()
    ]


def _is_due(login: Path) -> bool:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return bool(json.loads(login.read_bytes())["claudeAiOauth"]["expiresAt"] / 1000 < time.time() + _RENEWS_BEFORE)
    return False
