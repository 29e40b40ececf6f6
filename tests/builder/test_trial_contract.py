"""Which keys of a drafted contract reach its trials."""

from mdauto.builder.trial_workspace import KEPT_KEYS, Consent, trial_contract
from mdauto.contract.model import Condition, Contract, Generator, Promote, Sandbox

LIMITED = ("retries", "tools", "output_format", "promote", "timeout", "sources", "sandbox")
DROPPED = (
    *(
        "stated",
        "as_written",
        "tags",
        "author",
        "success",
        "project",
        "budget",
        "approval",
        "repair",
        "drafts",
        "ignored",
    ),
    *("schedule", "enabled", "catch_up", "grace", "runtime", "cloud"),
    "env",  # a trial sets the variables inside its sandbox
    *("notify", "resume", "repos", "triggers", "match", "actions", "rule_order", "pass_", "max_per_day"),
)
UNDECIDED = "Decide whether unread drafts get the new key: keep or limit it in `trial_contract`, or add it to DROPPED."


def draft(**keys):
    return Contract(path="automations/a.md", digest="", body="", slug="a", title="A", retries=2)._replace(**keys)


def test_every_key_has_been_decided_on():
    assert sorted(Contract._fields) == sorted((*KEPT_KEYS, *LIMITED, *DROPPED)), UNDECIDED


def test_every_key_inside_another_has_been_decided_on():
    assert Promote._fields == ("check", "judge", "max_shrink", "max_pages", "evidence"), UNDECIDED
    # These two are kept whole.
    assert (Generator._fields, Condition._fields) == (("command", "paths"), ("command",)), UNDECIDED


def test_kept_keys_stay_and_dropped_keys_have_their_defaults():
    drafted = {key: f"the drafted {key}" for key in (*KEPT_KEYS, *DROPPED)}
    tried = trial_contract(draft(**drafted), Consent(network=True, unsandboxed=True))._asdict()
    assert {key: tried[key] for key in KEPT_KEYS} == {key: drafted[key] for key in KEPT_KEYS}
    assert {key: tried[key] for key in DROPPED} == {key: Contract._field_defaults[key] for key in DROPPED}
    assert tried["approval"] == "auto"  # or its pages would not land in the copy


def test_the_other_keys_are_limited():
    drafted = draft(
        run="sh a.sh",
        tools=("read", "edit", "web", "shell"),
        output_format="diff",
        promote=Promote("sh check.sh", "Is it true?", 0.1, 3),
        timeout=3600,
        sources=("data/", "/etc/", "~/notes", "../up"),
        sandbox=Sandbox(("~",), ("~",), ("example.org",)),
    )
    tried = trial_contract(drafted, Consent())
    assert {key: getattr(tried, key) for key in LIMITED} == {
        "retries": 0,
        "tools": ("read", "edit"),
        "output_format": "markdown",
        "promote": Promote("sh check.sh", None, 0.1, 3),
        "timeout": 300,
        "sources": ("data/",),
        "sandbox": Sandbox(network=()),
    }
    assert trial_contract(drafted, Consent(network=True)).sandbox == Sandbox(network=("example.org",))
    assert trial_contract(drafted._replace(sandbox=False), Consent()).sandbox == Sandbox(network=())
    assert trial_contract(drafted, Consent(network=True)).tools == ("read", "edit", "web")
    assert trial_contract(drafted._replace(run=None), Consent()).timeout == 3600
