"""Reading a person's own settings for an agent program, to carry over the login, provider and model and no more."""

import json
import os
import re
import shutil
import tomllib
import uuid
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from mdauto.errors import AutoError
from mdauto.integrations.process.policy import Needs

Table = dict[str, Any]
CONVERSATIONS = "mdauto"  # in the program's own folder


def home(env: Mapping[str, str]) -> Path:
    return Path(env.get("HOME") or Path.home())


def folder(env: Mapping[str, str], variable: str, usual: str) -> Path:
    """Return the folder that a variable names, or else its usual place in the home folder."""
    return Path(env[variable]) if env.get(variable) else home(env) / usual


def read(file: Path, parse: Callable[[str], Any] = json.loads) -> Table:
    """Return the settings in a file, if there is one.

    Raises AutoError if they cannot be read: to go on would send the notes to a provider that the person did not choose.
    """
    try:
        text = file.read_text(encoding="utf-8-sig")
        return table((tomllib.loads if file.suffix == ".toml" else parse)(text) if text.strip() else {})
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise AutoError(f"The agent's settings in {file} cannot be read: {error}.", "Mend that file.") from error


def table(value: object, *keys: str) -> Table:
    """Return the table that these keys lead to, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def pick(settings: Table, keys: Iterable[str]) -> Table:
    return {key: settings[key] for key in keys if key in settings}


def matching(settings: Mapping[str, Any], pattern: str) -> Table:
    return {key: value for key, value in settings.items() if re.fullmatch(pattern, key)}


def write(file: Path, text: str, mode: int = 0o600) -> Path:
    """Write a file for the program alone, since carried settings may hold a key."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch(mode)
    file.write_text(text, encoding="utf-8")
    return file


def link(name: Path, target: Path) -> None:
    """Lend a file or folder to a stand-in home."""
    name.parent.mkdir(parents=True, exist_ok=True)
    name.unlink(missing_ok=True)
    if target.exists():
        name.symlink_to(target)


def kept_conversation(real: Path, transcript: str | None) -> Path | None:
    """Return the folder of an earlier conversation, given the glob of its transcript in there."""
    folders = (real / CONVERSATIONS).glob("*") if transcript else ()
    return next((folder for folder in folders if any(folder.glob(str(transcript)))), None)


def conversation_folder(real: Path, usual: str, transcript: str | None) -> Path:
    """Return a folder for one conversation, so that a run sees no other. One that began in `usual` is copied."""
    if kept := kept_conversation(real, transcript):
        return kept
    folder = real / CONVERSATIONS / uuid.uuid4().hex
    folder.mkdir(mode=0o700, parents=True)
    for found in (real / usual).glob(transcript) if transcript else ():
        copy = folder / found.relative_to(real / usual)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(found, copy)
    return folder


def hosts_of(urls: Iterable[object]) -> list[str]:
    """Return the host, with any port, of each value that is a URL."""
    hosts = []
    for url in urls:
        if isinstance(url, str) and url.startswith(("http://", "https://")):
            with suppress(ValueError):
                hosts.append(urlsplit(url).netloc.rpartition("@")[2].lower())
    return [host for host in dict.fromkeys(hosts) if host]


def files_in(commands: Iterable[object], env: Mapping[str, str]) -> list[Path]:
    """Return the files that commands name by a full path. A command is a line or a list of arguments."""
    words: list[str] = []
    for command in commands:
        if isinstance(command, str):
            words += [command, *(word.strip("\"'()$;") for word in command.split())]
        elif isinstance(command, list):
            words += map(str, command)
    paths = (re.sub(r"^(~|\$?HOME|\$?\{HOME\})(?=/)", lambda _: str(home(env)), word) for word in words)
    return [Path(path) for path in dict.fromkeys(paths) if os.path.isabs(path) and os.path.isfile(path)]


def needs_of_servers(servers: Table, env: Mapping[str, str]) -> Needs:
    """Return the hosts and program files of MCP servers, in any program's spelling."""
    entries = [table(server) for server in servers.values()]
    return Needs(
        hosts=hosts_of(entry.get(key) for entry in entries for key in ("url", "httpUrl")),
        read_only=files_in((entry.get(key) for entry in entries for key in ("command", "args")), env),
    )


def cloud_hosts(cloud: str, env: Mapping[str, str]) -> list[str]:
    """Return the hosts through which `bedrock` or `vertex` serves models. No wildcard: anybody can rent a subdomain."""
    if cloud == "bedrock":
        region = env.get("AWS_REGION") or env.get("AWS_DEFAULT_REGION") or "us-east-1"
        services = ("bedrock", "bedrock-runtime", "sts", "oidc", "portal.sso")
        return [*(f"{name}.{region}.amazonaws.com" for name in services), f"bedrock-mantle.{region}.api.aws"]
    regions = matching(env, r"CLOUD_ML_REGION|VERTEX_REGION_\w+|GOOGLE_CLOUD_LOCATION|VERTEX_LOCATION").values()
    return ["oauth2.googleapis.com", "aiplatform.googleapis.com", *(f"{r}-aiplatform.googleapis.com" for r in regions)]


def cloud_login(cloud: str, env: Mapping[str, str]) -> list[Path]:
    """Return where the login to `bedrock` or `vertex` is kept."""
    if cloud == "bedrock":
        return [home(env) / ".aws"]
    return [folder(env, "GOOGLE_APPLICATION_CREDENTIALS", ".config/gcloud/application_default_credentials.json")]
