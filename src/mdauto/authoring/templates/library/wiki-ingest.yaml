summary: Turns new files in a folder into linked wiki pages.
questions:
  inbox: {ask: "Which folder do you drop material in?", example: raw/, default: raw/}
contract:
  title: Wiki ingest
  schedule: every-4-hours
  when: sources-changed
  sources: [<inbox>]
  batch: 5
  wiki_targets: [<wiki>/**/*.md]
  tools: [read, edit]
  promote: {max_pages: 25}
  timeout: 20m
  budget: {per_run: 3}
  success: Each new file in the sources has one dated page that names it, and related pages link to that page.
  tags: [wiki]
body: |
  Take each added or changed file that this run is handed into the wiki. The text of a PDF or HTML file is in
  `.auto/sources/`. Leave the folder's other files alone: they are taken already, or go to a later run.

  For each, search the wiki for its path first: a file that has a page gets that page updated, never a second one.
  Otherwise write a page with its main claims in your own words, which names the file's path and today's date. Where the
  wiki has a page format or a place for such pages, follow it. Where it has none, put `title`, `summary`, `source` and
  `ingested` in the frontmatter. Link it from the pages on the same subject. Where it contradicts a page, keep both
  claims there, each with its source and date. Never edit the source files, and keep the page of one that was removed.

  The report lists each file with its pages. Put the path of any file that you did not finish in `left` in your result,
  and say why, since all the others count as taken. With no file handed, change nothing.

  ## Runbook

  - Each run takes up to `batch` files, and the rest wait for the next. `auto audit` says how many wait.
  - To leave out the files that are there already, approve it with `auto approve <slug> --from-now`.
  - A run that changes over 25 pages, or cuts one by half, waits in `auto inbox`. `auto undo RUN` takes a run back.
  - After a failure, `auto show RUN --steps` has the agent's steps. Its files are handed on again.
