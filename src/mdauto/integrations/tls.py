"""The authorities that every connection trusts, and the words for a certificate that they do not vouch for."""

import os

FIX = "Use the host name on the certificate, or name a private authority's file in SSL_CERT_FILE."


def use_one_trust_store() -> None:
    """Point every library in this process at the same authorities: those named, else the system's, else Mozilla's.

    Left alone, httpx and requests take Mozilla's, and mail and Slack the system's, which python.org's Python lacks.
    """
    import ssl

    import certifi

    store = os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")
    if not store:
        store = os.environ["SSL_CERT_FILE"] = ssl.get_default_verify_paths().cafile or certifi.where()
    if not (os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")):
        os.environ["REQUESTS_CA_BUNDLE"] = store


def distrust(error: BaseException | None) -> str | None:
    """Return why a certificate was refused, if that lies behind this error, however a library has wrapped it."""
    import ssl

    while error:
        if isinstance(error, ssl.SSLCertVerificationError):
            return error.verify_message.rstrip(".")
        error = error.__cause__ or error.__context__
    return None
