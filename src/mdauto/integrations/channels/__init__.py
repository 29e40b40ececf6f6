"""Mail, chat and issue boards: one small adapter each, polled so that a laptop needs no public address."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from mdauto import extras
from mdauto.integrations.channels.protocol import Channel, ChannelError


def open_channel(kind: str, settings: Mapping[str, Any], secret: Callable[[str], str]) -> Channel:
    """`secret` gives a secret's value by name. Each service's library is an extra, imported only here."""
    try:
        channel: Channel = import_module(f"mdauto.integrations.channels.{kind}").open_channel(settings, secret)
    except ModuleNotFoundError as missing:
        raise ChannelError(f"A {kind} channel needs the package {missing.name}.", extras.fix(kind)) from None
    return channel
