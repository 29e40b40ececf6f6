"""The checks and normal forms of the schema's `format`s for channels."""

import re
from collections.abc import Callable
from typing import Any

from mdauto.contract.channels import KINDS
from mdauto.contract.faults import BadValue, shown

_COMMON_KEYS = ("allow", "every")
_ADDRESS = r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w-]+(\.[\w-]+)*"


def _channel(channel: dict[str, Any]) -> dict[str, Any]:
    if len(set(channel) - set(_COMMON_KEYS)) != 1:
        raise BadValue("a channel is of exactly one kind", f"Give it one of {', '.join(KINDS)}.")
    return channel


def _address(text: str) -> str:
    """Return a mail address in lower case. It may be written `Name <address>`, as a mail program copies it."""
    address = re.sub(r"^[^<>]*<(.*)>$", r"\1", text).removeprefix("mailto:").lower()
    if not re.fullmatch(_ADDRESS, address, re.ASCII):
        raise BadValue(f"{shown(text)} is not one mail address", "Write it in ASCII, and with no field in it.")
    return address


def _sender(text: str) -> str:
    """Return an allow-list's entry in its normal form: a number, an @domain, an account's id or an address."""
    if re.fullmatch(r"\+[\d ().-]+", text):
        return re.sub(r"[ ().-]", "", text)
    if re.fullmatch(r"\*?@[\w-]+(\.[\w-]+)+", text, re.ASCII):
        return text.removeprefix("*").lower()
    if re.fullmatch(r"@?[\w-]+(\[bot\])?", text, re.ASCII):
        return text.removeprefix("@").lower()
    if "@" in text and "*" not in text:
        return _address(text)
    raise BadValue(f"{shown(text)} is not an address, an @domain, a number or an account's id", "Names do not count.")


def _channel_name(text: str) -> dict[str, str]:
    return {"channel": re.sub(r"[\s_]+", "-", text.lower())}


def _fixed_name(text: str) -> str:
    if "{{" in text:
        raise BadValue("a sender must not choose it, so it cannot hold a field", "Write the name out.")
    return " ".join(text.split())


FORMATS: dict[str, Callable[[Any], Any]] = {
    "address": _address,
    "channel": _channel,
    "channel-name": _channel_name,
    "fixed-name": _fixed_name,
    "sender": _sender,
}
