"""The limits on every size and count in reading sources and handing them on."""

from mdauto.limits import KB, MB

BODY_BYTES = 10 * MB
REDIRECTS = 10
PARALLEL_FETCHES = 16
FETCH_SECONDS = 30
VALIDATOR_CHARACTERS = 1 * KB

# What is kept of one URL's answer.
KEPT_CHARACTERS = 2 * MB
WATCHED_ENTRIES = 2500
ENTRY_CHARACTERS = 20_000

# What one run is handed of one source, unless `batch` says otherwise.
LISTED_PATHS = 200
LISTED_ENTRIES = 50
SUMMARY_CHARACTERS = 500
LINK_CHARACTERS = 2000
COMPARED_LINES = 5000
DIFF_CHARACTERS = 20_000
DIFF_LINE_CHARACTERS = 2000
