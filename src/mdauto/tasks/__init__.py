"""Work that ships in the package: the built-in tasks that a contract names under `uses`, and the digest renderer."""

# Each task's module, whose `run` takes a `Context` and returns a `Result`. Its options are in contract/schema.json.
TASKS = {
    "repo-digest": "mdauto.tasks.repo_digest",
}
