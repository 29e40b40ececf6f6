summary: A short brief of what changed in the wiki and what needs attention today.
questions:
  focus: {ask: "What matters most to you?", example: deadlines and open decisions, default: ""}
contract:
  title: Daily brief
  schedule: weekdays 8am
  sources: [<log>, "Focus: <focus>"]
  tools: [read, "shell:git log"]
  timeout: 10m
  budget: {per_run: 1}
  success: The report is dated, fits on one screen, and names the page behind each point.
  tags: [brief]
body: |
  Write today's brief, from the log and the pages that changed in the period that this run covers (`git log --since`
  lists them). On a first run, cover the last three days. Put first whatever the Focus source names, if there is one.
  The text of any address in the sources is in `.auto/sources/`.

  Start with one line that has today's date and the most important point. Then give at most five points under each of
  **Needs you today**, **Changed** and **Coming up**, each with the path of its page. Leave out an empty heading, and
  what the last report said already unless it is now due. If a source cannot be read, name it and go on with the rest.
  With nothing to tell, the whole report is the date and "Nothing new."

  ## Runbook

  - It changes no page. Read it with `auto history <slug> --all` and `auto show RUN`.
  - Too long, or beside the point: edit the Focus line in `sources`.
  - After a failure, `auto show RUN --steps` has the agent's steps. It is safe to run again.
