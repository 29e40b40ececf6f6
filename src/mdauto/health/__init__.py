"""Proving that automations run, and telling a person when they do not."""

from mdauto.errors import AutoError
from mdauto.run.request import Observer
from mdauto.workspace.workspace import Workspace


def send_notifications(workspace: Workspace, observer: Observer, *, only_if_due: bool = False) -> None:
    """Send what is new. It costs nothing where nobody has asked to be told."""
    try:
        if workspace.has_audience:
            from mdauto.health import notices

            notices.send_news(workspace, observer, only_if_due=only_if_due)
    except (AutoError, OSError) as error:
        observer.warn(f"No notification could be sent: {error}")
