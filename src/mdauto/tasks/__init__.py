"""Work that ships in the package: the built-in tasks that a contract names under `uses`, and the digest renderer."""

# Each task's module, whose `run` takes a `Context` and returns a `Result`. Its options are in contract/schema.json.
TASKS = {
    "feed-digest": "mdauto.tasks.feed_digest",
    "judge-calibration": "mdauto.tasks.judge_calibration",
    "page-watch": "mdauto.tasks.page_watch",
    "repo-digest": "mdauto.tasks.repo_digest",
    "spend-review": "mdauto.tasks.spend_review",
    "trending-repos": "mdauto.tasks.trending_repos",
    "weather-day-plan": "mdauto.tasks.weather_day_plan",
    "wiki-health": "mdauto.tasks.wiki_health.report",
}
