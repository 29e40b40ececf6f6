"""`trending-repos`: a digest of the most starred new GitHub repositories that no earlier run listed."""

import json
from datetime import date, timedelta
from typing import Any
from urllib.parse import quote, urlencode

from mdauto.errors import AutoError
from mdauto.integrations.sources import bounds
from mdauto.integrations.sources.fetching import Answer, Document, FetchRequest, fetch_all
from mdauto.integrations.sources.model import CannotRead
from mdauto.markup import one_line
from mdauto.tasks.digest import report
from mdauto.tasks.protocol import Context, Outage, Result

_PER_LANGUAGE = 12
_MAX_SEEN = 1200  # as many as fit in a run's memory


def run(context: Context) -> Result:
    options, seen = context["with"], context["memory"].get("seen", [])
    since = date.fromisoformat(context["date"]) - timedelta(days=options["days"])
    languages = options["languages"] or [""]
    searches = [FetchRequest(_search_url(options["api_url"], language, since), {}) for language in languages]
    found: dict[int, report.Item] = {}
    notes, may_pass = [], False
    for language, answer in zip(languages, fetch_all(searches, bounds.FETCH_SECONDS), strict=True):
        try:
            found |= _repositories(answer)
        except CannotRead as failure:
            notes.append(f"The search for {language or 'all languages'} failed: {failure.cause}.")
            may_pass |= failure.passing or failure.cause.startswith("HTTP 403")  # GitHub's word for its rate limit
    if len(notes) == len(languages):
        raise (Outage if may_pass else AutoError)(" ".join(notes[:3]))

    new = [key for key in found if key not in seen][: report.MAX_ITEMS]
    summary = f"The most starred repositories created since {since}, from GitHub's search." if new else None
    return Result(
        report.facts([found[key] for key in new], notes, summary=summary, empty="No new repository stands out."),
        metrics={"unread": len(notes)},
        memory={"seen": [*new, *seen][:_MAX_SEEN]},
    )


def _search_url(api_url: str, language: str, since: date) -> str:
    """Return a search for the most stars among the newest repositories, since GitHub has no trending API."""
    terms = f"created:>={since} stars:>=10" + (
        f" language:{json.dumps(language, ensure_ascii=False)}" if language else ""
    )
    query = urlencode({"q": terms, "sort": "stars", "order": "desc", "per_page": _PER_LANGUAGE})
    return f"{api_url.rstrip('/')}/search/repositories?{query}"


def _repositories(answer: Answer) -> dict[int, report.Item]:
    if not isinstance(answer, Document):
        raise answer or CannotRead("There is no answer")
    try:
        return {int(repository["id"]): _item(repository) for repository in json.loads(answer.text())["items"]}
    except (ValueError, LookupError, TypeError):
        raise CannotRead("The answer is not a list of repositories") from None


def _item(repository: dict[str, Any]) -> report.Item:
    return {
        "title": repository["full_name"],
        "url": f"https://github.com/{quote(repository['full_name'])}",
        "summary": one_line(repository["description"] or "", 300),
        "category": repository["language"],
        "image": (repository["owner"] or {}).get("avatar_url"),
        "source": f"{repository['stargazers_count']:,} stars",
        "date": f"created {repository['created_at'][:10]}",
    }
