"""The request with which a tick tells an outside monitor that it is alive."""

from mdauto.integrations import offload, tls

_TIMEOUT = 10


def send(url: str) -> str | None:
    """Request the URL from a child, and return what went wrong."""
    return offload.call(_request, url)


def _request(url: str) -> str | None:
    """Return what went wrong, in no library's words: they may quote the URL, which is a secret."""
    import httpx

    try:
        with httpx.stream("GET", url, timeout=_TIMEOUT, follow_redirects=True) as response:
            return f"The ping was answered with HTTP {response.status_code}." if response.is_error else None
    except (httpx.HTTPError, httpx.InvalidURL, ImportError, OSError, ValueError) as error:
        if why := tls.distrust(error):
            return f"The ping failed: its certificate is not trusted ({why}). {tls.FIX}"
        return f"The ping failed: {type(error).__name__}."
