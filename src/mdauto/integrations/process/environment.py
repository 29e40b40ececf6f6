"""The environment that a child inherits: an allow-list, so that a key which nobody declared does not get through."""

import os
from collections.abc import Iterable

_ALLOWED = {
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LANGUAGE", "TZ", "TMPDIR", "TEMP", "TMP"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO"),
}
_ALLOWED_PREFIXES = ("LC_", "XDG_")


def inherited(also: Iterable[str] = ()) -> dict[str, str]:
    """Return this process's variables that are on the allow-list or in `also`."""
    allowed = _ALLOWED.union(also)
    return {name: value for name, value in os.environ.items() if name in allowed or name.startswith(_ALLOWED_PREFIXES)}
