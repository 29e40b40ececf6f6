summary: Turns new files in a folder into linked wiki pages.
questions:
  inbox: {ask: "Which folder do you drop material in?", example: raw/, default: raw/}
contract:
  title: Wiki ingest
  schedule: every-4-hours
  when: sources-changed
  sources: [<inbox>]
  wiki_targets: [<wiki>/**/*.md]
  tools: [read, edit]
  promote: {max_pages: 25}
  timeout: 20m
  budget: {per_run: 3}
  success: Each new file in the sources has one dated page that names it, and related pages link to that page.
  tags: [wiki]
body: |
  Take the new and changed files in the sources into the wiki, at most five in a run, and name any that are left.

  For each, search the wiki for its path first: a file that has a page gets that page updated, never a second one.
  Otherwise write a page with `title`, `summary`, `source` (the file's path) and `ingested` (today) in its frontmatter,
  and the main claims in your own words. Link it from the pages on the same subject. Where it contradicts a page, keep
  both claims there, each with its source and date. Never edit the source files.

  The report lists each file with its pages. Name a file that cannot be read, and go on with the rest. With nothing new,
  change nothing.

  ## Runbook

  - It runs by itself only when the folder has changed. `auto run <slug>` takes in the files that were left.
  - A run that changes over 25 pages, or cuts one by half, waits in `auto inbox`. `auto undo RUN` takes a run back.
  - After a failure, `auto show RUN --steps` has the agent's steps. No file is lost, and it is safe to run again.
