"""The cleaning of an item's text, and the checks on the text that an action sends."""

from datetime import UTC, datetime

from mdauto import clock
from mdauto.integrations.channels.protocol import ChannelError
from mdauto.limits import KB
from mdauto.markup import one_line, printable

BODY_BYTES = 64 * KB


def clean_body(text: str | None) -> str:
    """Return an item's text, printable and cut to `BODY_BYTES`."""
    return printable((text or "")[:BODY_BYTES]).encode()[:BODY_BYTES].decode(errors="ignore")


def first_line(body: str) -> str:
    return one_line(body.strip().partition("\n")[0])


def iso_time(second: float) -> str:
    """Return a Unix time in the form that events store."""
    return clock.stamp(datetime.fromtimestamp(second, UTC))


def require_sendable(text: str, max_length: int, service: str) -> str:
    """Return the text unchanged, or raise ChannelError: what was approved goes out whole or not at all."""
    if not text.strip():
        raise ChannelError(f"There is no text to send to {service}.")
    try:
        length = utf16_length(text)
    except UnicodeEncodeError:
        raise ChannelError(f"The text for {service} is not valid Unicode.") from None
    if length > max_length:
        raise ChannelError(f"The text has {length:,} characters, and {service} takes {max_length:,}.", "Shorten it.")
    return text


def utf16_length(text: str) -> int:
    """Return the length in UTF-16 units, the strictest way in which a service counts. Most emoji are two."""
    return len(text.encode("utf-16-le")) // 2
