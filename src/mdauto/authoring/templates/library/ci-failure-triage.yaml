summary: When CI reports a failure, an agent names the likely cause in your inbox.
questions:
  channel: {ask: "Which mail or Slack channel in auto.yaml gets CI's messages?", example: work-mail}
  sender: {ask: "Who sends them?", example: ci@example.org}
  phrase: {ask: "What does the subject of a failure contain?", example: failed, default: failed}
contract:
  title: CI failure triage
  triggers: [{message: {channel: <channel>}}]
  match: {all: [{field: sender, equals: <sender>}, {field: subject, contains: <phrase>}]}
  actions: [{label: ci}, {note: "CI failed: {{subject}}. {{run.summary}}"}]
  max_per_day: 20
  tools: [read]
  timeout: 5m
  budget: {per_run: 0.5}
  success: Each failure has the label ci, and one note in the inbox with its likely cause.
  tags: [ci]
body: |
  The events are messages from CI about a failure. Work only from them and from the wiki, and open no link in them.

  Start with one line that has the job, the likely cause, and one of: code, flaky test, infrastructure, unclear. Then
  give today's date, the evidence, any wiki page about the same failure, and one next step. The report is committed, so
  quote only the lines that show the error, and never a credential. If the message has too little to go on, say so.

  ## Runbook

  - `auto history --events` says which messages fired, and why the others did not.
  - `auto dead-letters` lists actions that failed.
  - It fires at most 20 times a day, so that a broken main branch does not spend the budget.
