"""The audit of a workspace, and the inbox, reports and notifications that are made from it."""

from mdauto.errors import AutoError
from mdauto.run.request import Observer
from mdauto.workspace.workspace import Workspace


def send_notifications(workspace: Workspace, observer: Observer, *, only_if_due: bool = False) -> None:
    """Send each audience what is new to it, and turn a failure into a warning.

    The rest of this package is loaded only if the workspace has an audience, which keeps an idle tick cheap.
    """
    try:
        if workspace.has_audience:
            from mdauto.health import notices

            notices.send_news(workspace, observer, only_if_due=only_if_due)
    except (AutoError, OSError) as error:
        observer.warn(f"No notification could be sent: {error}")
