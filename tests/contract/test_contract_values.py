import hashlib
import subprocess
import sys

import pytest
from contract.typed_files import PATH, contract, contract_from, framed

from mdauto.contract.agents import agent_name
from mdauto.contract.model import Contract, Generator, Promote, parse_duration


def test_a_contract_with_no_keys_has_the_defaults():
    raw = b"---\n---\n\nWatch.\n"
    assert contract_from(raw) == Contract(
        path=PATH,
        digest=hashlib.sha256(raw).hexdigest(),
        body="Watch.",
        slug="release-watch",
        title="Release watch",
        retries=1,
        schedule=("on-demand",),
        timeout=1200,
        promote=Promote(None, None, 0.5, 50),
    )


def test_a_script_needs_no_body_and_is_retried_twice():
    script = contract_from(b"---\nrun: make\n---")
    assert (script.run, script.body, script.retries) == ("make", "", 2)


def test_a_bom_and_line_ends_change_nothing_not_even_the_digest():
    raw = framed("tags:\n  - a", body="One.\n\n---\n\nTwo.")
    assert contract_from(raw).body == "One.\n\n---\n\nTwo."
    assert contract_from(b"\xef\xbb\xbf" + raw.replace(b"\n", b"\r\n")) == contract_from(raw)
    assert contract_from(raw.replace(b"\n", b"\r")) == contract_from(raw)
    assert contract_from(raw + b"Three.").digest != contract_from(raw).digest


def test_blank_lines_before_and_spaces_after_the_fences():
    assert contract_from(b"\n \n--- \t\n\ntitle: A\n---  \nBody").title == "A"


@pytest.mark.parametrize(
    ("keys", "field", "value"),
    [
        ("title: 2026", "title", "2026"),
        ("title: 007", "title", "007"),
        ("title: 10:00", "title", "10:00"),
        ("title: \u201cA name\u201d", "title", "A name"),
        ("title: \u201cA\u201d or \u201cB\u201d", "title", "\u201cA\u201d or \u201cB\u201d"),
        ("title:\tTabbed", "title", "Tabbed"),
        ("title: |\n  Two\n  lines", "title", "Two lines"),
        ("title:", "title", "Release watch"),
        ("title: ''", "title", "Release watch"),
        ("title: null", "title", "Release watch"),
        ("slug: release-watch", "slug", "release-watch"),
        ("run: true", "run", "true"),
        ("run: echo a # b", "run", "echo a"),
        ("run: |\n  one\n  two", "run", "one\ntwo"),
        ("run: echo '\u201cquoted\u201d'", "run", "echo '\u201cquoted\u201d'"),
        ("tags: [no, on, 2026]", "tags", ("no", "on", "2026")),
        ("tags: a, b,", "tags", ("a", "b")),
        ("tags: '#one #two'", "tags", ("one", "two")),
        ("tags: ['#Work/Q3', Open Source, a_b, Cafe\u0301]", "tags", ("work-q3", "open-source", "a-b", "caf\u00e9")),
        ("tags:\n  -\n  - a", "tags", ("a",)),
        ("schedule: Daily", "schedule", ("daily",)),
        ("schedule: daily\u00a008:00 Asia/Kolkata", "schedule", ("daily 08:00 Asia/Kolkata",)),
        ("schedule: 2026-03-15T09:00", "schedule", ("2026-03-15T09:00",)),
        ("schedule: ['@daily', '0 9,17 * * *']", "schedule", ("@daily", "0 9,17 * * *")),
        ("schedule: []", "schedule", ("on-demand",)),
        ("agents: codex, Claude", "agents", ("codex", "claude-code")),
        ("run: make\nagents: []", "agents", ()),
        ("wiki_targets: wiki/a.md", "wiki_targets", ("wiki/a.md",)),
        (
            "wiki_targets: [./wiki//a.md, wiki\\b\\, wiki/x/../*.md]",
            "wiki_targets",
            ("wiki/a.md", "wiki/b/", "wiki/*.md"),
        ),
        ("wiki_targets: [\u201ca.md\u201d, \u2018b.md\u2019]", "wiki_targets", ("a.md", "b.md")),
        (
            "wiki_targets: ['Smith, J.md', wiki/outputs/, .github/x]",
            "wiki_targets",
            ("Smith, J.md", "wiki/outputs/", ".github/x"),
        ),
        ("wiki_targets: ./", "wiki_targets", ("**",)),
        ("sources:", "sources", ()),
        ("sources: news, mostly local", "sources", ("news, mostly local",)),
        ("sources:\n  - [[Reading list]]\n  - ../x", "sources", ("[[Reading list]]", "../x")),
        ("wiki_targets: &pages [a.md]\nsources: *pages", "sources", ("a.md",)),
        ("output_format: JSON", "output_format", "json"),
        ("approval: ASK", "approval", "ask"),
        ("timezone: america/new york", "timezone", "America/New_York"),
        ("timeout: 1h 30m", "timeout", 5400),
        ("retries: 0", "retries", 0),
        ("retries: '010'", "retries", 10),
        ("promote: {check: false, max_shrink: 100 %, max_pages: '1,000'}", "promote", Promote("false", None, 1, 1000)),
        ("promote:\n  max_shrink: 0%\n  check:", "promote", Promote(None, None, 0, 50)),
        ("generates: {command: make, paths: ./site/}", "generates", (Generator("make", ("site/",)),)),
        (
            "env: {A: 007, B: no, C: '', D: ' x ', E: , ON: 1.10}",
            "env",
            {"A": "007", "B": "no", "C": "", "D": " x ", "ON": "1.10"},
        ),
        ("secrets: A, B", "secrets", ("A", "B")),
    ],
)
def test_a_key_as_people_type_it(keys, field, value):
    assert getattr(contract(keys), field) == value


def test_an_output_schema_keeps_jsons_types():
    keys = """output_format: json
output_schema:
  required: [on]
  additionalProperties: false
  properties:
    on: {$ref: '#/$defs/count'}
    $ref: {enum: [2026-01-01, '1', 1.5, null]}
  $defs:
    count: {minimum: 1}"""
    assert contract(keys).output_schema == {
        "required": ["on"],
        "additionalProperties": False,
        "properties": {"on": {"$ref": "#/$defs/count"}, "$ref": {"enum": ["2026-01-01", "1", 1.5, None]}},
        "$defs": {"count": {"minimum": 1}},
    }


@pytest.mark.parametrize(
    "key",
    [
        "aliases",
        "created",
        "status",
        "type",
        "date",
        "description",
        "updated",
        "cssclasses",
        "resources",
        "body",
        "path",
    ],
)
def test_another_tools_key_is_ignored(key):
    read = contract(f"{key}: {{{{date}}}}")
    assert (read.body, read.path, read.sources) == ("Watch the releases.", PATH, ())


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90s", 90), ("20m", 1200), ("1.5H", 5400), ("1d", 86400), ("2w", 1209600), ("1h30m", 5400), ("20 minutes", 1200)],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize(
    ("text", "cause"),
    [("20", "needs a unit"), *((text, "not a duration") for text in ("", "-5m", "1h 30", "3 months", "9" * 400 + "s"))],
)
def test_what_is_not_a_duration(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_duration(text)


def test_agent_names():
    typed = ["claude", "Claude Code", "cursor-agent", "Gemini CLI", " My_Agent "]
    assert list(map(agent_name, typed)) == ["claude-code", "claude-code", "cursor", "gemini", "my-agent"]


def test_the_values_import_no_parser():
    code = "import sys, mdauto.contract.model, mdauto.contract.settings; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"yaml", "jsonschema", "frontmatter"} & set(loaded)
