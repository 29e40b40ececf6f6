"""The database's schema, as the statements that lead from each version to the next."""

# One entry per schema version. A released entry never changes: add another.
MIGRATIONS: list[tuple[str, ...]] = [
    (
        "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID",
        "CREATE TABLE cache (kind TEXT, key TEXT, stamp TEXT, value TEXT, PRIMARY KEY (kind, key)) WITHOUT ROWID",
        # `position` orders what is on the current branch. A local row never had a commit: a skip, a dry run.
        """CREATE TABLE runs (
            run TEXT PRIMARY KEY, slug TEXT NOT NULL, position INTEGER, local INTEGER NOT NULL, commit_id TEXT,
            started REAL NOT NULL, status TEXT NOT NULL, reason TEXT, test INTEGER NOT NULL, key TEXT, slot REAL,
            receipt TEXT NOT NULL)""",
        "CREATE INDEX runs_in_order ON runs (position)",
        "CREATE INDEX runs_by_slug ON runs (slug, position)",
        "CREATE INDEX runs_by_status ON runs (status, position)",
        "CREATE INDEX runs_by_commit ON runs (commit_id)",
        "CREATE INDEX runs_by_time ON runs (started)",
        "CREATE INDEX runs_by_key ON runs (slug, key) WHERE key IS NOT NULL",
        "CREATE INDEX runs_by_slot ON runs (slug, slot) WHERE slot IS NOT NULL",
        "CREATE INDEX local_runs ON runs (started) WHERE local",
        """CREATE TABLE decisions (
            run TEXT, decision TEXT, position INTEGER NOT NULL, commit_id TEXT NOT NULL,
            PRIMARY KEY (run, decision))""",
    ),
    (
        # `chain` names the rules that led to an event. One with a `rule` was made for that rule alone.
        """CREATE TABLE events (
            position INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, name TEXT NOT NULL,
            at REAL NOT NULL, chain TEXT NOT NULL, rule TEXT, fields TEXT NOT NULL,
            routed INTEGER NOT NULL DEFAULT 0, attempts INTEGER NOT NULL DEFAULT 0,
            not_before REAL NOT NULL DEFAULT 0)""",
        "CREATE INDEX events_to_route ON events (position) WHERE NOT routed",
        "CREATE INDEX events_by_time ON events (at)",
        """CREATE TABLE verdicts (
            event INTEGER NOT NULL, slug TEXT NOT NULL, verdict TEXT NOT NULL, why TEXT NOT NULL, firing TEXT,
            PRIMARY KEY (event, slug)) WITHOUT ROWID""",
        "CREATE INDEX verdicts_by_firing ON verdicts (firing) WHERE firing IS NOT NULL",
        """CREATE TABLE firings (
            id TEXT PRIMARY KEY, slug TEXT NOT NULL, state TEXT NOT NULL, origin TEXT NOT NULL, at REAL NOT NULL,
            not_before REAL NOT NULL, progress TEXT NOT NULL)""",
        "CREATE INDEX firings_by_state ON firings (state, slug)",
        "CREATE INDEX firings_by_time ON firings (slug, at)",
        "CREATE TABLE notes (id TEXT PRIMARY KEY, slug TEXT NOT NULL, at REAL NOT NULL, text TEXT NOT NULL)",
        "CREATE TABLE labels (run TEXT PRIMARY KEY, labels TEXT NOT NULL) WITHOUT ROWID",
    ),
    (
        """CREATE TABLE follow_ups (
            kind TEXT NOT NULL, key TEXT NOT NULL, job TEXT NOT NULL, failures INTEGER NOT NULL DEFAULT 0,
            not_before REAL NOT NULL DEFAULT 0, error TEXT, PRIMARY KEY (kind, key)) WITHOUT ROWID""",
        """INSERT INTO follow_ups
            SELECT kinds.value, substr(name, length(kinds.key) + 1),
                json_remove(facts.value, '$.failures', '$.not_before', '$.error'),
                json_extract(facts.value, '$.failures'), json_extract(facts.value, '$.not_before'),
                json_extract(facts.value, '$.error')
            FROM json_each('{"hooks/": "hook", "publications/": "publish", "undelivered/": "notify"}') AS kinds
            JOIN facts ON name GLOB kinds.key || '*'""",
        "DELETE FROM facts WHERE name GLOB 'hooks/*' OR name GLOB 'publications/*' OR name GLOB 'undelivered/*'",
        "ALTER TABLE decisions ADD COLUMN remarks TEXT NOT NULL DEFAULT '{}'",
        "DELETE FROM facts WHERE name = 'history/head'",  # so that the receipts are indexed with their new keys
        "CREATE TABLE supersessions (run TEXT, later TEXT, PRIMARY KEY (run, later)) WITHOUT ROWID",
        "CREATE TABLE texts (run TEXT PRIMARY KEY, stamp TEXT NOT NULL, text TEXT NOT NULL)",
    ),
]
