summary: Sets the judge's verdicts against people's accepts and rejects.
contract:
  title: Judge calibration
  schedule: monthly
  uses: judge-calibration
  wiki_targets: [<page>]
  timeout: 2m
  success: <page> says, for each automation with a judge, how often people overruled it, and in which runs.
  tags: [review]
body: |
  Counts how often people accepted what `promote.judge` held, and rejected or undid what it passed. Code does the
  counting, so no model marks a model's work. With no new verdict or decision, the page stays.

  ## Runbook

  - Read the listed runs with `auto show RUN`, then reword `promote.judge` in that automation.
  - A judge that crashed or timed out counts as having held the run. Runs from before an automation had a judge count as
    passed, and so does a run that nobody looked at.
