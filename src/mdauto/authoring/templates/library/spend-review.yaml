summary: A weekly page on what your agents cost, and what rose.
questions:
  weekly_limit: {ask: "Over how many US dollars a week should it warn?", example: "25", default: "", pattern: '[0-9]+(\.[0-9]+)?'}
  notify: {ask: "Which secret holds the Apprise URL to tell?", example: PHONE_URL, default: "", pattern: '[A-Za-z_]\w*'}
contract:
  title: Spend review
  schedule: weekly
  uses: spend-review
  with: {weekly_limit: <weekly_limit>}
  wiki_targets: [<page>]
  notify: <notify>
  timeout: 2m
  success: After a week in which agents ran, <page> has its date and its cost by automation, agent and model.
  tags: [spend]
body: |
  Replaces <page> with the figures of `auto report --spend`, and points out any automation whose cost rose by half.
  It needs no key or network. After a week with no agent run, the page stays as it is.

  ## Runbook

  - `weekly_limit` under `with` only warns. `budget` in auto.yaml stops spending.
  - A cost is "unknown" for a plain command, and "about" marks an estimate.
