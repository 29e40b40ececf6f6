"""The notification of one run, for a machine that lives for that run and has no record of what was sent before."""

from mdauto import markup
from mdauto.errors import AutoError
from mdauto.health.audiences import Topic, audiences
from mdauto.run.follow_up import notify
from mdauto.run.request import Observer
from mdauto.vocabulary import Status
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

_TOPICS = {Status.FAILED: Topic.PROBLEMS, Status.HELD: Topic.HELD, Status.PROMOTED: Topic.PROMOTED}


def notify_of_run(workspace: Workspace, run: Receipt, observer: Observer) -> None:
    """Send the run's result to each audience that wants it, and turn a failure into a warning."""
    line = f"{run.slug}: {run.verdict}. Read `auto show {run.run}`. {run.summary or ''}"
    for audience in audiences(workspace) if run.status in _TOPICS else ():
        if audience.wants(run.slug, _TOPICS[run.status]):
            try:
                notify.send(workspace, audience.destination, markup.one_line(line, 600))
            except AutoError as error:
                observer.warn(error.message)
