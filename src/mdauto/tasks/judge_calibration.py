"""`judge-calibration`: a page that sets the verdicts of `promote.judge` against what people then decided."""

from collections import Counter
from typing import Any

from mdauto.tasks import own_page
from mdauto.tasks.own_page import plain
from mdauto.tasks.protocol import Context, Result

_TASK = "judge-calibration"
_ENOUGH_DECISIONS = 5
_MAX_LISTED = 20
UPHELD, OVERRULED, WAITING = "Held, then rejected", "Held, then accepted", "Held, undecided"
STOOD, MISSED = "Passed, and kept", "Passed, then rejected or undone"


def run(context: Context) -> Result:
    page = own_page.target(context, _TASK)
    runs = [(each, found) for each in context["history"] if (found := _outcome(each, context["judged"]))]
    if not runs:
        return Result(f"No run has been judged up to {context['date']}.")
    columns = (UPHELD, OVERRULED, WAITING, STOOD, MISSED)
    rows = [f"| Automation | {' | '.join(columns)} | Reading |", f"|---|{'--:|' * len(columns)}---|"]
    for slug in sorted({each["slug"] for each, _ in runs}):
        counts = Counter(found for each, found in runs if each["slug"] == slug)
        rows.append(f"| {plain(slug)} | {' | '.join(str(counts[each]) for each in columns)} | {_reading(counts)} |")
    disputed = [
        f"- {each['started'][:10]} {plain(each['slug'])}, run {plain(each['run'])}: {found.lower()}."
        for each, found in runs
        if found in (OVERRULED, MISSED)
    ]
    # Dated by the newest verdict, so that the page stays as it is while nothing is judged or decided.
    headline = f"People overruled {len(disputed)} of {len(runs)} verdicts, up to {runs[0][0]['started'][:10]}."
    text = "\n\n".join(filter(None, [headline, "\n".join(rows), "\n".join(disputed[:_MAX_LISTED])]))
    own_page.write(page, _TASK, "Judge calibration", text)
    return Result(text)


def _outcome(run: dict[str, Any], judged: list[str]) -> str | None:
    """Return what became of a run's verdict, or None if the judge never saw it or nothing follows from it."""
    turned_down = run["decision"] in ("rejected", "undone")
    if run["test"] or run["status"] not in ("promoted", "held"):
        return None
    if run["reason"] == "judge":
        return UPHELD if turned_down else OVERRULED if run["decision"] else WAITING
    if run["slug"] not in judged or run["reason"] == "check" or (run["status"] == "held" and not run["decision"]):
        return None
    return MISSED if turned_down else STOOD


def _reading(counts: Counter[str]) -> str:
    if counts[UPHELD] + counts[OVERRULED] + counts[MISSED] < _ENOUGH_DECISIONS:
        return "too few decisions to tell"
    if counts[OVERRULED] > max(counts[UPHELD], counts[MISSED]):
        return "too strict: loosen `promote.judge`"
    return "too lenient: tighten `promote.judge`" if counts[MISSED] > counts[UPHELD] else "mostly agrees with you"
