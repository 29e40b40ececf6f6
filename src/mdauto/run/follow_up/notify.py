"""Sending one notification to one destination."""

from mdauto.integrations import notify, secrets
from mdauto.workspace.workspace import Workspace


def address_of(destination: str) -> str:
    """Return a destination's URL, which it is itself or names as a secret. No secret is ever spliced into a URL."""
    return destination if "://" in destination else secrets.resolve([destination])[destination].strip()


def send(workspace: Workspace, destination: str, body: str) -> None:
    notify.send(address_of(destination), f"auto: {workspace.root.name}", body)
