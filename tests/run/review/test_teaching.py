"""Deciding in part or with edits, and what the next runs are told."""

import json

import pytest
from scheduling.clockwork import clone_of
from support import PAGE, TOPIC

import mdauto
from mdauto import limits

KEEP = 'cp "$AUTO_CONTEXT" .auto/previous.md "$OUTSIDE"'
SAY = f'{KEEP}; cat "$OUTSIDE/say" >> {PAGE}; echo Wrote.'


def says(desk, words, **options):
    (desk.outside / "say").write_text(words)
    return desk.run(**options)["run"]


def feedback(desk):
    says(desk, "", exits=None)
    return json.loads((desk.outside / "context.json").read_text()).get("feedback", [])


def lines(entry):
    return [{key: page[key] for key in page if key != "path"} for page in entry["pages"]]


def test_rejections_edits_undos_and_corrections_reach_the_next_run_in_any_clone(desk, make_desk):
    desk.automation(run=SAY, approval="ask")
    rejected = says(desk, "A rumour.\n", exits=3)
    desk.auto("reject", rejected, "--reason", "No rumours.", at="2031-01-01T09:00")
    edited = says(desk, "It opens in May.\nIt is blue.\n", exits=3)
    assert "was rejected by a person" in (desk.outside / "previous.md").read_text()
    desk.install("edit", """sed 's/in May/in June/' "$1" > "$OUTSIDE/new"; cp "$OUTSIDE/new" "$1" """)
    desk.auto("accept", edited, "--edit", env={"EDITOR": "edit"}, at="2031-01-02T09:00")
    undone = says(desk, "Too much.\n", exits=3)
    desk.auto("accept", undone, at="2031-01-03T09:00")
    desk.auto("undo", undone, "--reason", "Not news.", at="2031-01-04T09:00")
    assert [line["run"] for line in desk.json("blame", PAGE)[-2:]] == [None, edited]
    desk.put(PAGE, desk.text(PAGE).replace("is blue", "is green").replace("fact 3\n", "my own\n"))
    desk.commit()

    told = feedback(desk)

    assert [(each["run"], each["decision"], each.get("reason"), lines(each)) for each in told] == [
        (undone, "undone", "Not news.", [{"fate": "undone", "added": ["Too much."]}]),
        (
            edited,
            "accepted",
            None,
            [{"fate": "edited", "added": ["It opens in May."], "instead": ["It opens in June."]}],
        ),
        (rejected, "rejected", "No rumours.", [{"fate": "turned down", "added": ["A rumour."]}]),
        (edited, "corrected", None, [{"fate": "corrected", "added": ["It is blue."], "instead": ["It is green."]}]),
    ]
    clone = clone_of(desk, make_desk)
    clone.automation(run=SAY, approval="ask")
    assert feedback(clone) == told
    assert "- Reason: No rumours." in desk.text("wiki/log.md")


def test_feedback_is_bounded_and_the_newest_comes_first(desk):
    desk.automation(run=SAY, approval="ask")
    runs = []
    for day in range(1, 5):
        runs.append(says(desk, "".join(f"{day} {n} {'long ' * 70}\n" for n in range(30)), exits=3))
        desk.auto("reject", runs[-1], "--reason", "Why " * 200, at=f"2031-01-0{day}T09:00")
    told = feedback(desk)
    assert [each["run"] for each in told] == runs[::-1][: len(told)] and 1 < len(told) < 4
    assert len(json.dumps(told, indent=2).encode()) < limits.FEEDBACK_BYTES


@pytest.mark.parametrize(
    ("script", "only", "refusal"),
    [
        (f"tail -n 1 {PAGE} > wiki/a.md; head -n 42 {PAGE} > .x; mv .x {PAGE}", PAGE, "it would be lost"),
        (f"tail -n 1 {PAGE} > wiki/a.md; head -n 42 {PAGE} > .x; mv .x {PAGE}", "a", "on both pages"),
        ("echo A > wiki/a.md", "wiki/b.md", "It changes wiki/a.md"),
    ],
)
def test_a_part_that_cannot_stand_alone_is_refused(desk, script, only, refusal):
    desk.automation(run=script, wiki_targets=["wiki/"], approval="ask")
    run, before = desk.run(exits=3)["run"], desk.head()
    assert refusal in desk.auto("accept", run, "--only", only, exits=2).stderr
    assert (desk.head(), desk.uncommitted()) == (before, [])


def test_an_edit_outlives_a_refusal_and_an_undo(desk):
    desk.automation(run=SAY, approval="ask")
    run = says(desk, "By the run.\n", exits=3)
    desk.install("failing", 'echo "By me." >> "$1"; exit 1')
    assert "is kept in" in desk.auto("accept", run, "--edit", env={"EDITOR": "failing"}, exits=2).stderr
    desk.auto("accept", run, "--edit", env={"EDITOR": "true"})
    assert desk.text(PAGE) == f"{TOPIC}By the run.\nBy me.\n"
    desk.auto("undo", run)
    assert desk.text(PAGE) == f"{TOPIC}By me.\n"


def test_a_reason_about_a_private_run_stays_here_and_a_secret_in_any_is_masked(desk):
    desk.put("wiki/draft.md", "I will hand in my notice on Friday morning.\n")
    desk.automation("nosy", run=f"cat wiki/draft.md | tee -a {PAGE}", commit=False)
    desk.automation(run=SAY, approval="ask", commit=False)
    desk.auto("reject", desk.run("nosy", exits=3)["run"], "--reason", "My notice is private.")
    desk.auto("reject", says(desk, "A line.\n", exits=3), "--reason", f"It is not ghp_{'a1' * 18}.")
    committed = desk.git("log", "--patch")
    assert ("notice" in committed, "ghp_a1" in committed, "It is not " in committed) == (False, False, True)
    assert desk.json("show", "nosy")["decision_reason"] == "My notice is private."


def test_python_chooses_and_edits(desk, monkeypatch):
    desk.automation(run="echo A > wiki/a.md; echo B > wiki/b.md", wiki_targets=["wiki/"], approval="ask")
    run = desk.run(exits=3)["run"]
    monkeypatch.setattr("os.environ", desk.env)
    workspace = mdauto.open_workspace(desk.root)
    assert workspace.proposal(run) == {"wiki/a.md": b"A\n", "wiki/b.md": b"B\n"}
    decided = workspace.accept(run, only=["wiki/a.md"], edits={"wiki/a.md": "Mine\n"}, reason="Shorter.")
    assert (decided["edited"], decided["turned_down"], desk.text("wiki/a.md")) == (
        ["wiki/a.md"],
        ["wiki/b.md"],
        "Mine\n",
    )
