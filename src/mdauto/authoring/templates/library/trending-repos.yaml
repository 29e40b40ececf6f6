summary: A weekly digest of the most starred new repositories on GitHub.
questions:
  languages: {ask: "In which language?", example: Python, default: "", many: true, pattern: '[\w+#.* -]+'}
  notify: {ask: "Which secret holds the Apprise URL to tell?", example: PHONE_URL, default: "", pattern: '[A-Za-z_]\w*'}
  days: {ask: "How many days old may a repository be?", example: "14", default: "14", pattern: '[1-9][0-9]{0,2}', advanced: true}
  api_url: {ask: "Where is the service?", example: "https://api.github.com", default: "https://api.github.com", pattern: 'https?://\S+', advanced: true}
contract:
  title: Trending repositories
  schedule: weekly
  uses: trending-repos
  with: {languages: [<languages>], days: <days>, api_url: <api_url>}
  notify: <notify>
  timeout: 5m
  success: The digest has the most starred new repositories that no earlier one had, each with its link and stars.
  tags: [digest, github]
body: |
  GitHub has no trending API, so this searches for the most starred repositories that are at most `days` old. An old
  repository that is suddenly popular is not found. It needs no key and changes no page.

  ## Runbook

  - The digest is the HTML file beside the run's output. An empty one is not announced.
  - Each of `languages` under `with` is one search, and GitHub allows 10 a minute without a key.
  - A search that fails is named in the notes. If all fail from an outage or the rate limit, the run is tried again.
  - The run's `memory` holds the repositories that were listed.
