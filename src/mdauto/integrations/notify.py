"""Sending a notification through Apprise, in a process of its own so that a service that hangs can be left."""

import json
import re
import subprocess
import sys

from mdauto.errors import AutoError
from mdauto.integrations import tls
from mdauto.integrations.masking import Mask

_TIMEOUT_SECONDS = 30
_NOT_A_URL, _NOT_TRUSTED = 2, 3
_MIN_PART_LENGTH = 1000  # a service that takes less, such as SMS, may charge for each part
# Apprise passes these on to Discord and Mattermost, where they would call everyone in a channel.
_MENTION = re.compile(r"(?i)(?<!\w)@(?=(?:everyone|here|channel|all)\b)|<(?=[@!])")


def send(url: str, title: str, body: str) -> None:
    """Send a notification to an Apprise URL, or raise AutoError.

    The error names the service and never the URL, which holds credentials.
    """
    service = url.partition("://")[0][:20] if "://" in url else "its destination"
    message = json.dumps([url, *Mask({"notify": url}).data([title, body])]).encode()
    try:
        argv = [sys.executable, "-P", "-m", __name__]
        sent = subprocess.run(argv, input=message, capture_output=True, timeout=_TIMEOUT_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise AutoError(f"The notification to {service} got no answer in {_TIMEOUT_SECONDS}s.") from None
    if sent.returncode == _NOT_A_URL:
        raise AutoError(f"Apprise does not know the URL for {service}.", "Check `notify` against Apprise's URL forms.")
    if sent.returncode == _NOT_TRUSTED:
        raise AutoError(f"The notification to {service} was not sent: its certificate is not trusted.", tls.FIX)
    if sent.returncode:
        raise AutoError(f"The notification to {service} was not delivered.", "Check the connection and the URL.")


def _send_in_child(url: str, title: str, body: str) -> int:
    """Send the notification from this process, and return its exit code."""
    import logging

    import apprise

    tls.use_one_trust_store()
    # Runs' text stays text: Apprise escapes it for services that take HTML.
    services = apprise.Apprise(asset=apprise.AppriseAsset(body_format=apprise.NotifyFormat.TEXT, async_mode=False))
    service = apprise.Apprise.instantiate(url, asset=services.asset)
    if service is None or not services.add(service):
        return _NOT_A_URL
    # Left alone, Apprise sends more than a service's limit, and Discord or Telegram refuse the whole of it.
    if "overflow=" not in url and service.body_maxlen >= _MIN_PART_LENGTH:
        service.overflow_mode = apprise.OverflowMode.SPLIT
    body = _MENTION.sub("\\g<0>\N{ZERO WIDTH SPACE}", body)
    # Only in its log does Apprise say why it failed.
    with apprise.LogCapture(level=logging.DEBUG) as log:  # type: ignore[no-untyped-call]
        if services.notify(body=body, title=title, body_format=apprise.NotifyFormat.TEXT):
            return 0
        return _NOT_TRUSTED if "[SSL: CERTIFICATE_VERIFY_FAILED]" in log.getvalue() else 1


if __name__ == "__main__":
    sys.exit(_send_in_child(*json.load(sys.stdin)))
