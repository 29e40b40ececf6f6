summary: A daily digest of what is new in your RSS, Atom and JSON feeds.
questions:
  feeds: {ask: "What is the feed's address?", example: "https://example.org/feed.xml", many: true, pattern: 'https?://\S+'}
  notify: {ask: "Which secret holds the Apprise URL to tell?", example: PHONE_URL, default: "", pattern: '[A-Za-z_]\w*'}
  per_feed: {ask: "How many entries of one feed, at most?", example: "10", default: "10", pattern: '[1-9][0-9]{0,2}', advanced: true}
  days: {ask: "How many days old may an entry be?", example: "7", default: "7", pattern: '[1-9][0-9]{0,2}', advanced: true}
contract:
  title: Feed digest
  schedule: daily
  uses: feed-digest
  sources: [<feeds>]
  with: {per_feed: <per_feed>, days: <days>}
  notify: <notify>
  timeout: 5m
  success: Each new entry is in one digest, with its link, and any feed that could not be read is named.
  tags: [digest, feeds]
body: |
  Makes a digest of the entries that no earlier run has taken from the feeds under `sources`. Those beyond `per_feed`
  wait for the next digest, and those older than `days` are only named. It needs no key and changes no page.

  ## Runbook

  - The digest is the HTML file beside the run's output. An empty one is not announced.
  - A feed that is down is named in the notes, and its entries come next time. If all are down, the run is tried again.
  - "Is not a feed": the address is probably the site's, not its feed's. Correct it in `sources`.
  - If entries keep waiting, raise `per_feed` or run it more often.
