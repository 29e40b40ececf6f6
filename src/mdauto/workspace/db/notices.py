"""What each audience has been notified of, so that nothing is sent twice."""

from typing import TypedDict

from mdauto.workspace.db.facts import Facts


class Notified(TypedDict):
    """What one audience has been sent. Times are Unix times."""

    causes: list[str]  # the keys of the problems and held runs that it knows of
    runs: list[str]  # the runs whose results it was sent
    since: float  # it is not sent the results of runs that started earlier
    report: float  # when its last weekly summary was due


LAST_CHECK = Facts[float]("notices/looked")  # the Unix time of the last check for news
NOTIFIED = Facts[Notified]("told/")  # by the audience's name
