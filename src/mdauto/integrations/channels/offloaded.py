"""A channel whose adapter works in a child process, one for each call."""

from collections.abc import Callable, Mapping
from typing import Any

from mdauto.integrations import offload
from mdauto.integrations.channels import open_channel
from mdauto.integrations.channels.protocol import ChannelError, Polled

SECRET_KEYS = ("token", "password")  # each kind's settings name its secret under one of these


class OffloadedChannel:
    """A `Channel`. Its secret is looked up here, since asking the keyring starts a process."""

    def __init__(self, kind: str, settings: Mapping[str, Any], secret: Callable[[str], str]) -> None:
        self._kind, self._settings = kind, dict(settings)
        self._secrets = {settings[key]: secret(settings[key]) for key in SECRET_KEYS if key in settings}

    def poll(self, cursor: Mapping[str, Any] | None) -> Polled:
        return offload.call(self._poll, cursor)

    def act(self, action: str, ref: Mapping[str, Any] | None, arguments: Mapping[str, Any]) -> None:
        try:
            offload.call(self._act, action, ref, arguments)
        except offload.ChildDied as death:
            raise ChannelError(
                death.message, "Look whether it was done before you try again.", maybe_sent=True
            ) from None

    def _poll(self, cursor: Mapping[str, Any] | None) -> Polled:
        return open_channel(self._kind, self._settings, self._secrets.__getitem__).poll(cursor)

    def _act(self, action: str, ref: Mapping[str, Any] | None, arguments: Mapping[str, Any]) -> None:
        open_channel(self._kind, self._settings, self._secrets.__getitem__).act(action, ref, arguments)
