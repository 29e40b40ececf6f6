summary: A weekly status page for one project, with progress, risks and next steps.
questions:
  notes: {ask: "Which page or folder holds the project's notes?", example: wiki/projects/launch/, many: true}
  goal: {ask: "What is the project's goal?", example: ship version 2 by June, default: ""}
contract:
  title: Project check-in
  schedule: weekly on friday at 15:00
  when: sources-changed
  sources: [<notes>, "Goal: <goal>"]
  wiki_targets: [<page>]
  tools: [read, edit]
  timeout: 15m
  budget: {per_run: 2}
  success: The newest check-in on <page> is dated, and each of its claims links to a note.
  tags: [project]
body: |
  Read the project's notes in the sources, first those that this run is handed as changed, and compare them with the
  last check-in on <page>. The text of an address, a PDF or an HTML file is in `.auto/sources/`.

  Add a section at the top of that page, headed with today's date: on track, at risk or blocked, and why; what moved;
  what has not moved for two check-ins; open decisions; the next three steps. Measure against the Goal source, if there
  is one. Link each claim to its note, and never guess an owner or a date. Keep earlier sections as they are, and if
  today has one already, bring that up to date. Where the wiki has a page format, follow it.

  If nothing moved, change nothing and say so. If a source cannot be read, name it and go on with the rest.
  Put the path of a changed note that you did not get to in `left` in your result.

  ## Runbook

  - It runs by itself only when the notes have changed. `auto run <slug>` runs it regardless.
  - If the notes move, correct `sources`. `auto undo RUN` takes a wrong check-in back.
  - After a failure, `auto show RUN --steps` has the agent's steps. It is safe to run again.
