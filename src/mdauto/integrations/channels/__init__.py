"""The adapters for mail, chat and issue boards, polled so that a laptop needs no public address.

Each kind in `contract.channels.KINDS` that is polled has a module of its name here. That module's `open_channel`
takes the settings and a lookup of secrets, and returns a `protocol.Channel`.
"""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from mdauto import extras
from mdauto.integrations.channels.protocol import Channel, ChannelError


def open_channel(kind: str, settings: Mapping[str, Any], secret: Callable[[str], str]) -> Channel:
    """Return the adapter for a channel. `secret` gives a secret's value by name.

    The adapter is imported only now, since its service's library is an extra.
    """
    try:
        channel: Channel = import_module(f"mdauto.integrations.channels.{kind}").open_channel(settings, secret)
    except ModuleNotFoundError as missing:
        raise ChannelError(f"A {kind} channel needs the package {missing.name}.", extras.install_advice(kind)) from None
    return channel
