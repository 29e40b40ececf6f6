summary: Watches web pages, and reports the lines that changed.
questions:
  urls: {ask: "What is the page's address?", example: "https://example.org/pricing", many: true, pattern: 'https?://\S+'}
  notify: {ask: "Which secret holds the Apprise URL to tell?", example: PHONE_URL, default: "", pattern: '[A-Za-z_]\w*'}
  ignore: {ask: "Lines with which phrase do not count?", example: Last updated, default: "", many: true, advanced: true}
contract:
  title: Page watch
  schedule: daily
  uses: page-watch
  sources: [<urls>]
  with: {ignore: [<ignore>]}
  wiki_targets: [<folder>/]
  notify: <notify>
  timeout: 5m
  success: Each page's current text is in <folder>/, and the report shows the lines that changed.
  tags: [watch]
body: |
  Keeps the visible text of each page under `sources` in <folder>/, and reports what changed. Git holds each earlier
  version. It needs no key.

  ## Runbook

  - A page that is down is named in the report, and its text is kept. If all are down, the run is tried again.
  - A page that changes on every run has a clock or a counter. List a phrase from that line in `ignore` under `with`.
  - It runs no JavaScript, and fills in no login form.
