summary: A weekly digest of the most starred new repositories on GitHub.
questions:
  languages: {ask: "In which language?", example: Python, default: "", many: true, pattern: '[\w+#.* -]+'}
  notify: {ask: "Which secret holds the Apprise URL to tell?", example: PHONE_URL, default: "", pattern: '[A-Za-z_]\w*'}
  days: {ask: "How many days old may a repository be?", example: "14", default: "14", pattern: '[1-9][0-9]{0,2}', advanced: true}
  api_url: {ask: "Where is the service?", example: "https://api.github.com", default: "https://api.github.com", pattern: 'https?://\S+', advanced: true}
contract:
  title: Trending repositories
  schedule: weekly
  run: '"$AUTO_PYTHON" <script>'
  env: {LANGUAGES: <languages>, DAYS: <days>, API_URL: <api_url>}
  render: digest
  notify: <notify>
  timeout: 5m
  success: The digest has the most starred new repositories that no earlier one had, each with its link and stars.
  tags: [digest, github]
body: |
  GitHub has no trending API, so this searches for the most starred repositories created in the last `DAYS` days. An old
  repository that is suddenly popular is not found. It needs no key and changes no page.

  ## Runbook

  - The digest is the HTML file beside the run's output. An empty one is not announced.
  - `LANGUAGES` under `env` has one language a line. Each is one search, and GitHub allows 10 a minute without a key.
  - A search that fails is named in the notes. If all fail from an outage or the rate limit, the run is tried again.
  - The run's `memory` holds the repositories that were listed.
script_name: trending_repos
script: |
  """Give the most starred new GitHub repositories that no earlier run listed, as a digest's facts."""

  import json
  import os
  import sys
  from datetime import date, timedelta
  from pathlib import Path
  from typing import Any
  from urllib.parse import quote

  import httpx

  SECONDS = 20
  PER_LANGUAGE = 12
  MOST_SEEN = 1200  # as many as fit in a run's memory
  TRY_AGAIN = 75


  def search(language: str, since: date) -> dict[int, dict[str, Any]]:
      """GitHub has no trending API. The most stars among the newest repositories is the nearest that search comes."""
      terms = f"created:>={since} stars:>=10" + (f' language:"{language}"' if language else "")
      answer = httpx.get(
          f"{os.environ['API_URL'].rstrip('/')}/search/repositories",
          params={"q": terms, "sort": "stars", "order": "desc", "per_page": PER_LANGUAGE},
          headers={"Accept": "application/vnd.github+json", "User-Agent": "mdauto"},
          timeout=SECONDS,
      )
      if answer.status_code >= 500 or answer.status_code in (403, 429):  # a rate limit is either of the two
          raise httpx.TransportError(f"HTTP {answer.status_code}")
      if answer.status_code != 200:
          raise ValueError(f"HTTP {answer.status_code}")
      return {int(repository["id"]): item_of(repository) for repository in answer.json()["items"]}


  def item_of(repository: dict[str, Any]) -> dict[str, Any]:
      return {
          "title": repository["full_name"],
          "url": f"https://github.com/{quote(repository['full_name'])}",
          "summary": (repository["description"] or "")[:300],
          "category": repository["language"],
          "image": (repository["owner"] or {}).get("avatar_url"),
          "source": f"{repository['stargazers_count']:,} stars",
          "date": f"created {repository['created_at'][:10]}",
      }


  def main() -> None:
      context = json.loads(Path(os.environ["AUTO_CONTEXT"]).read_bytes())
      since = date.fromisoformat(context["date"]) - timedelta(days=int(os.environ["DAYS"]))
      languages, seen = os.environ.get("LANGUAGES", "").splitlines() or [""], context["memory"].get("seen", [])
      found: dict[int, dict[str, Any]] = {}
      notes, passing = [], []
      for language in languages:
          try:
              found |= search(language, since)
          except (httpx.HTTPError, ValueError, LookupError, TypeError) as error:
              notes.append(f"The search for {language or 'all languages'} failed: {str(error)[:200]}.")
              print(notes[-1], file=sys.stderr)
              passing.append(isinstance(error, httpx.TransportError))
      if len(passing) == len(languages):
          sys.exit(TRY_AGAIN if any(passing) else 1)

      items, images = [item for key, item in found.items() if key not in seen], set()
      for item in items:  # one owner may have several repositories, and a digest repeats no image
          item["image"] = None if item["image"] in images else item["image"]
          images.add(item["image"])
      print(f"{len(found)} found, {len(items)} new", file=sys.stderr)
      memory = {"seen": list(dict.fromkeys([*found, *seen]))[:MOST_SEEN]}
      Path(os.environ["AUTO_RESULT"]).write_text(json.dumps({"memory": memory, "metrics": {"unread": len(passing)}}))
      summary = f"The most starred repositories created since {since}, from GitHub's search." if items else None
      print(json.dumps({"summary": summary, "empty": "No new repository stands out.", "notes": notes, "items": items}))


  if __name__ == "__main__":
      main()
