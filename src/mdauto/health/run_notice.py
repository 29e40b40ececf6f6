"""The notification of one run, for a machine that lives for that run and has no record of what was sent before."""

from mdauto import markup
from mdauto.errors import AutoError
from mdauto.health.audiences import Topic, audiences
from mdauto.run.follow_up import notify
from mdauto.run.request import Observer
from mdauto.vocabulary import Reason, Status
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

_TOPICS = {Status.FAILED: Topic.PROBLEMS, Status.HELD: Topic.HELD, Status.PROMOTED: Topic.PROMOTED}


def notify_of_run(workspace: Workspace, run: Receipt, observer: Observer) -> None:
    """Send the run's result to each audience that wants it, and turn a failure into a warning."""
    line = f"{run.slug}: {run.verdict}. Read `auto show {run.run}`. {run.summary or ''}"
    topic = Topic.PROBLEMS if run.is_blocked else None if run.reason == Reason.STOPPED else _TOPICS.get(run.status)
    for audience in audiences(workspace):
        if topic and audience.wants(run.slug, topic):
            try:
                notify.send(workspace, audience.destination, markup.one_line(line, 600))
            except AutoError as error:
                observer.warn(error.message)
