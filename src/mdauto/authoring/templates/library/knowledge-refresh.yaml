summary: Checks the longest-unchecked pages against their sources, and proposes corrections.
questions:
  pages: {ask: "Which page or folder should stay current?", example: wiki/tools/, many: true}
contract:
  title: Knowledge refresh
  schedule: weekly
  sources: [<pages>]
  wiki_targets: [<pages>]
  tools: [read, edit, web]
  approval: ask
  promote: {max_pages: 5}
  timeout: 20m
  budget: {per_run: 3}
  success: Each correction has today's date and a link to the source that supports it.
  tags: [wiki]
body: |
  Choose up to five of the pages in the sources: those that `memory.checked` lacks, then those with the oldest date
  there. Leave out any that was checked in the last 30 days.

  Check the claims that age (versions, prices, dates, links) against the sources that the page cites. Correct only what
  a source that you opened contradicts, and put its link and today's date beside the correction, in the wiki's own way of
  citing if it has one. A source that is down proves nothing: name it, leave the claim, and go on. If all still holds,
  change nothing.

  The report has today's date, and for each page what held, what changed and what could not be checked. Hand on
  `memory.checked`, an object of path to date, with today's pages added and at most the 200 newest entries.

  ## Runbook

  - Corrections come from the web, so they wait in `auto inbox` for `auto accept RUN` or `auto reject RUN`.
  - The same pages come up again until their run is accepted.
  - After a failure, `auto show RUN --steps` has the agent's steps. It is safe to run again.
