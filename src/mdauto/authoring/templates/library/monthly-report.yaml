summary: A page for each month, on what was done, decided and left open.
questions:
  readers: {ask: "Who reads it?", example: the whole team, default: ""}
contract:
  title: Monthly report
  schedule: monthly
  sources: [<log>, "Period: the last whole calendar month, named like 2026-03", "Readers: <readers>"]
  wiki_targets: [<folder>/*.md]
  tools: [read, edit, "shell:git log"]
  timeout: 20m
  budget: {per_run: 3}
  success: The last whole period has one page in <folder>/, and each figure on it names where it comes from.
  tags: [report]
body: |
  Write the report for the Period in the sources, as a page in <folder>/ with the period's name. If that page exists,
  change nothing and say so.

  Work from the log, `git log` for those dates, and the pages that they name. Give the dates covered, a summary of three
  sentences, then what was done, what was decided, what is still open, and how this compares with the report before.
  Write for the Readers, if the sources name them. Link each point to its page, and give no figure that you did not
  count or read. Where the wiki has a page format, follow it.

  If nothing happened in the period, write no page. If a source cannot be read, say so and go on with the rest.

  ## Runbook

  - To have a report written again, delete its page, commit that, and run `auto run <slug>`.
  - After a failure, `auto show RUN --steps` has the agent's steps. It is safe to run again.
