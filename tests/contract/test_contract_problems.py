import pytest
from contract.typed_files import contract, framed, problems

JSON = "output_format: json\noutput_schema: "


@pytest.mark.parametrize(
    ("keys", "line", "cause", "fix"),
    [
        ("schedule: */5 * * * *", 2, "reserves *", 'quotes: schedule: "*/5 * * * *"'),
        ("schedule: @daily", 2, "reserves @", 'quotes: schedule: "@daily"'),
        ("wiki_targets: [*.md]", 2, "reserves *", "quotes"),
        ("wiki_targets:\n  - a.md\n  - **/b.md", 4, "reserves *", 'quotes: - "**/b.md"'),
        ("tags: [#a, #b]\ntitle: A", 2, "reserves #", "quotes"),
        ("title: Watch: releases", 2, "': '", 'quotes: title: "Watch: releases"'),
        ('run: echo "a: b"', 2, "': '", """quotes: run: 'echo "a: b"'"""),
        ('run: "my tool" -v', 2, "closing quote", "quotes"),
        ("run: [ -f x ] && make", 2, "reserves [", 'quotes: run: "[ -f x ] && make"'),
        ("run: [ -f x ]", 2, "a list", "quotes"),
        ("run: ! grep -q x y", 2, "starts with !", "quotes"),
        ("schedule:\n  - once: 2026-03-15 09:00", 3, "one value", "quotes"),
        ("title: 'Open\ntags: a", 2, "never closed", "closing quote"),
        ("tags: [a, b\ntitle: A", 2, "not closed", "bracket"),
        ("title:A\ntags: a", 2, "no space", "key: value"),
        ("tags: a\ntitle:A", 3, "no space", "key: value"),
        ("title: A\n tags: a", 3, "indentation", "Line it up"),
        ("sources:\n  - a\n    - b", 3, "next item", "Indent"),
        ("env:\n\tA: b", 3, "tab", "spaces"),
        ("env:\n\u00a0\u00a0A: b", 3, "non-breaking", "ordinary space"),
        ("tags: a\ntitle:\u00a0A", 3, "non-breaking", "ordinary space"),
        ("run: make\u00a0site", 2, "non-breaking", "ordinary space"),
        ("wiki_targets: my\u00a0page.md", 2, "non-breaking", "ordinary space"),
        ("title: \u201cA: b\u201d", 2, "curly", "straight"),
        ("sources: [\u201ca, b\u201d]", 2, "curly", "straight"),
        ("run: echo \u201chi\u201d", 2, "curly", "straight"),
        ("title: a\x07", 2, "control character", "Delete"),
        ("wiki_targets: [[Notes]]", 2, "'[[Notes]]' is a wikilink", "path"),
        ("wiki_targets:\n  - [[Notes|mine]]", 3, "wikilink", "path"),
        ("sources: [[A]], [[B]]", 2, "wikilink", "quotes"),
        ("wiki_targets: a.md, b.md", 2, "several paths", "list"),
        ("wiki_targets:\n  \u2013 a.md", 3, "dash", "hyphen"),
        ('wiki_targets: "wiki\\notes.md"', 2, "control character", "forward slashes"),
        ('wiki_targets: "wiki\\pages.md"', 2, "backslash", "forward slashes"),
        ("title: A\ntags: a\ntitle: B", 4, "duplicate key 'title', first set on line 2", "one"),
        ("env:\n  A: x\n  A: y", 4, "duplicate key 'A'", "one"),
        ("shared: &s {title: A}\n<<: *s", 3, "merge key", "in full"),
        ("- a list", 2, "keys and values", "key: value"),
        ("promote:\n  colour: red", 3, "unknown key 'colour'", "check, judge, evidence, max_shrink, max_pages"),
        ("promote:\n  max-pages: 3", 3, "unknown key", "`max_pages`"),
        ("promote:\ncheck: make test", 3, "belongs under `promote`", "Indent"),
        ("runtim: server", 2, "unknown key", "`runtime`"),
        ("catch-up: 1h", 2, "unknown key 'catch-up'", "catch_up"),
        ("tools: [read, bash]", 2, "'bash' is not a group of tools", "shell:COMMAND"),
        ("budget: {per_run: lots}", 2, "'lots' is not an amount", "per_run"),
        ("when: sources-changed", 2, "there are none", "`sources`"),
        ("notify: my phone", 2, "neither a URL nor a secret's name", "notify"),
        ("slug: another", 2, "slug 'another'", "`slug: release-watch`, or rename the file to another.md"),
        ("slug: Release Watch", 2, "slug", "`slug: release-watch`."),
        ("run: make\nagents: codex", 3, "`agents` is set too", "Remove"),
        ("agents: script", 2, "reserved", "`run`"),
        ("agents: ../x", 2, "kebab-case", "hyphens"),
        ("tags: '#'", 2, "no letter", "tags: ["),
        ("output_format: html", 2, "'html'", "markdown, json, diff"),
        ("retries: many", 2, "whole number", "retries: 3"),
        ("retries: -1", 2, "minimum", "retries: 3"),
        ("timeout: 30", 2, "needs a unit", "90s"),
        ("timeout: 0s", 2, "longer than zero", "90s"),
        ("promote: {max_shrink: 0.5}", 2, "% sign", "80%"),
        ("promote: {max_shrink: 101%}", 2, "percentage", "80%"),
        ("generates:\n  - command: make", 3, "'paths'", "llms.txt"),
        ("generates:\n  - command: make\n    paths: []", 4, "empty", "llms.txt"),
        ("generates:\n  - command: make\n    paths: ../x", 4, "'../x'", "relative"),
        ("timezone: Europe/Berlinn", 2, "time zone", "Europe/Berlin?"),
        ("timezone: Tokyo", 2, "time zone", "Asia/Tokyo?"),
        ("timezone: GMT+2", 2, "offset", "Europe/Berlin"),
        ("schedule:\n  - daily\n  - whenever", 4, "whenever", "weekdays 8am"),
        ("env: [A=b]", 2, "keys and values", "LEVEL"),
        ("env:\n  MY-NAME: x", 3, "'MY-NAME'", "underscores"),
        ("env: {AUTO_RUN: x}", 2, "AUTO_", "another name"),
        ('env: {A: "a\\0b"}', 2, "NUL", "Remove"),
        ("secrets: AUTO_TOKEN", 2, "AUTO_", "another name"),
        ("secrets: TOKEN=hunter2", 2, "'TOKEN=...'", "name alone"),
        ("output_schema: {type: object}", 2, "only to a JSON report", "output_format: json"),
        (JSON + "{type: thing}", 3, "not a valid JSON Schema", "2020-12"),
        (JSON + "{pattern: '('}", 3, "not a valid JSON Schema", "2020-12"),
        (JSON + "{pattern: 'a{99999999999999999999}'}", 3, "not a valid JSON Schema", "2020-12"),
        (JSON + "{items: {$ref: 'https://example.invalid/s'}}", 3, "remote", "$defs"),
        (JSON + "{$ref: '#/$defs/absent'}", 3, "points to nothing", "$defs"),
        (JSON + "{required: [a], $ref: '#/required/x'}", 3, "points to nothing", "$defs"),
        (JSON + "{$id: 'http://[', $ref: '#name'}", 3, "points to nothing", "$defs"),
    ],
)
def test_a_fault_has_its_line_its_cause_and_a_fix(keys, line, cause, fix):
    [problem] = problems(framed(keys))
    assert problem.line == line
    assert cause in problem.message
    assert fix in problem.fix


@pytest.mark.parametrize(
    "keys", ["schedule: */5 * * * *", "title: A: b", 'run: echo "it\'s: \\n"', "run: [ -f x ] && y"]
)
def test_the_quoted_line_in_a_fix_gives_the_value_that_was_meant(keys):
    [problem] = problems(framed(keys))
    key, meant = keys.split(": ", 1)
    assert getattr(contract(problem.fix.partition("quotes: ")[2]), key) in (meant, (meant,))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("wiki-targets", "wiki_targets"),
        ("wikiTargets", "wiki_targets"),
        ("targets", "wiki_targets"),
        ("shedule", "schedule"),
        ("chedule", "schedule"),
        ("agent", "agents"),
        ("Title", "title"),
        ("rnu", "run"),
        ("time zone", "timezone"),
    ],
)
def test_a_near_miss_names_the_right_key(typed, meant):
    [problem] = problems(framed(f"{typed}: x"))
    assert typed in problem.message
    assert f"`{meant}`" in problem.fix


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/etc/notes.md", "absolute"),
        ("~/notes.md", "absolute"),
        ("C:\\notes.md", "absolute"),
        ("../outside.md", "leaves the workspace"),
        ("wiki/../../outside.md", "leaves the workspace"),
        (".git/config", ".git"),
        ("vendor/.GIT/config", ".git"),
        ("outputs", "outputs/"),
        ("./wiki/../Outputs/a.md", "outputs/"),
    ],
)
def test_a_target_that_may_never_be_written(path, cause):
    [problem] = problems(framed(f"wiki_targets:\n  - wiki/a.md\n  - {path}"))
    assert problem.line == 4
    assert cause in problem.message.partition(f"'{path}'")[2]


@pytest.mark.parametrize(
    ("raw", "line", "words"),
    [
        (b"", 1, "frontmatter"),
        (b"\nJust prose.\n---\nrun: x\n---\n", 2, "frontmatter"),
        (b"\n---\nrun: x\n", 2, "frontmatter is never closed"),
        (b"---\ntitle: A\n---\n \n", 3, "body is blank"),
        ("---\ntitle: Caf\u00e9\n---\nx".encode("cp1252"), 2, "as UTF-8"),
        ("---\nrun: x\n---\n".encode("utf-16"), 1, "as UTF-8"),
        ("---\nrun: x\n---\n".encode("utf-16-le"), 1, "as UTF-8"),
    ],
)
def test_a_fault_of_the_whole_file(raw, line, words):
    [problem] = problems(raw)
    assert problem.line == line
    assert words in str(problem)


@pytest.mark.parametrize(
    ("name", "better"), [("My Job", "my-job"), ("dailyDigest", "daily-digest"), ("Caf\u00e9_2", "cafe-2")]
)
def test_a_file_whose_name_is_no_slug_is_told_what_to_be_called(name, better):
    [problem] = problems(framed(f"slug: {better}"), f"automations/{name}.md")
    assert problem.fix == f"Rename the file to {better}.md."


def test_all_faults_come_at_once_on_their_lines_in_the_file():
    keys = "\nschedule: @daily\nretries: x\ntitle: A: b\nwiki_targets:\n  - /a\n  - ../b\nshedule: daily\nslug: other"
    raw = b"\n\n" + framed(keys).replace(b"\n", b"\r\n")
    assert [problem.line for problem in problems(raw)] == [5, 6, 7, 9, 10, 11, 12]


@pytest.mark.parametrize("keys", ["run: echo a: b", "run: [a, b]"])
def test_a_faulty_run_is_not_also_called_missing(keys):
    assert [problem.line for problem in problems(framed(keys, body=""))] == [2]


ONLY_ACTIONS = "triggers: [{event: go}]\nactions: [{note: Seen.}]\nschedule: "


@pytest.mark.parametrize("word", ["on-event", "on_event", "On event", "on-demand", "on_demand", "on demand", "manual"])
def test_a_rule_with_only_actions_takes_any_schedule_that_is_not_by_the_clock(word):
    assert contract(ONLY_ACTIONS + word, body="").actions == ({"note": "Seen."},)


@pytest.mark.parametrize(("schedule", "cause"), [("[on-event, daily]", "nothing to run"), ("soonish", "cannot read")])
def test_a_rule_with_only_actions_takes_no_other_schedule(schedule, cause):
    (problem,) = problems(framed(ONLY_ACTIONS + schedule, body=""))
    assert cause in problem.message
