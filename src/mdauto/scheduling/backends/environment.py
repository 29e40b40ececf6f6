"""The part of a person's environment that a tick needs, since a scheduler supplies next to none. Never a secret."""

import os
import re
from pathlib import Path

_WANTED = (
    *("USER", "LOGNAME", "SHELL", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ"),
    *("XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"),
    *("DBUS_SESSION_BUS_ADDRESS", "PYTHON_KEYRING_BACKEND"),  # the way to the keyring
    *("QMD_CONFIG_DIR", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO"),
    *("NO_PROXY", "no_proxy"),
)
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")


def capture() -> dict[str, str]:
    """Return the variables of this process that a tick should have."""
    from mdauto.integrations.agents.adapters import ADAPTERS  # a tick reads this module, and needs no agent

    agent_homes = [name for adapter in ADAPTERS.values() for name in adapter.home_variables]
    env = {"PATH": _search_path("PATH") or os.defpath, "HOME": str(Path.home())}
    env |= {name: os.environ.get(name, "") for name in (*_WANTED, *agent_homes, *_PROXIES)}
    env["PYTHONPATH"] = _search_path("PYTHONPATH")
    secret = proxies_with_a_login()
    return {name: value for name, value in env.items() if value and name not in secret and fits_on_a_line(value)}


def proxies_with_a_login() -> list[str]:
    """Return the names of the proxy variables that hold a login, and so are never captured."""
    return [name for name in _PROXIES if "@" in os.environ.get(name, "")]


def fits_on_a_line(text: str) -> bool:
    """Return whether the text is free of control characters and of bytes that are not UTF-8."""
    return not re.search("[\x00-\x1f\x7f\ud800-\udfff]", text)


def _search_path(name: str) -> str:
    """Return a search path without its relative folders, which would mean others where a scheduler starts."""
    folders = dict.fromkeys(os.environ.get(name, "").split(os.pathsep))
    return os.pathsep.join(folder for folder in folders if os.path.isabs(folder) and fits_on_a_line(folder))
