"""Secrets for channels and for the `http` action."""

from collections.abc import Callable

from mdauto.integrations import secrets
from mdauto.integrations.masking import Mask


def secret_reader(mask: Mask) -> Callable[[str], str]:
    """Return a function that looks a secret up by name, and adds each one that it finds to the mask."""

    def secret(name: str) -> str:
        mask.add(found := secrets.resolve([name]))
        return found[name]

    return secret
