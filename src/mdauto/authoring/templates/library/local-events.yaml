summary: A digest of the coming week's events near you.
questions:
  place: {ask: "Which town or district?", example: "Leith, Edinburgh"}
  interests: {ask: "What kinds of event do you like?", example: "live music, markets", default: ""}
  notify: {ask: "Which secret holds the Apprise URL to tell?", example: PHONE_URL, default: "", pattern: '[A-Za-z_]\w*'}
contract:
  title: Local events
  schedule: weekly on thursday at 17:00
  sources: ["Place: <place>", "Interests: <interests>"]
  render: digest
  notify: <notify>
  tools: [read, web]
  timeout: 15m
  budget: {per_run: 2}
  success: Each event is in the next ten days, and has its date, its venue and a link to a page that confirms them.
  tags: [digest]
body: |
  Find up to 20 public events in the next ten days, in or near the Place in the sources. Prefer its Interests, if any.
  Start with the listings that the sources name, if any, whose text is in `.auto/sources/`.

  List an event only if you opened a page that confirms its date. Give that page as `url`, the day and time as `date`,
  the venue as `source`, and the price, if it is stated, in `summary`. Use at most six categories. Give an `image` only
  if it is the event's own. Leave out the events that the last report has. Book nothing, and sign up for nothing.

  Name a site that is down in `notes`, and go on with the rest. With no new event, `items` is empty.

  ## Runbook

  - The digest is the HTML file beside the run's output. An empty one is not announced.
  - Too few events: add the addresses of local listings to `sources`.
  - A failure that names the digest means that the agent's answer did not pass its check. It is safe to run again.
