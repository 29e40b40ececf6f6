import subprocess

from support import ADD_FACT, AUTO, PAGE

ATTACH = 'echo data > "outputs/$AUTO_DATE/$AUTO_SLUG/data.csv"'
LATER = "2026-09-01T09:00"


def test_prune_removes_only_what_is_old_ours_and_no_longer_needed(desk):
    desk.put("wiki/log.md", "# Log\n\n## [2020-01-01] note | Mine\n")
    desk.automation(run=f"{ADD_FACT}; {ATTACH}; echo report of $AUTO_RUN")
    desk.automation("ask", run="echo '# New' > wiki/new.md", wiki_targets=["wiki/"], approval="ask")
    old, annotated, newest = (desk.run(at=f"2026-03-0{day}T09:00") for day in (1, 2, 3))
    held = desk.run("ask", exits=3, at="2026-03-01T09:00")
    desk.put(annotated["output"], desk.text(annotated["output"]) + "My note.\n")
    desk.put("outputs/2026-03-01/task/mine.txt", "untracked\n")
    before = desk.json("history"), desk.text("state.json"), desk.text(PAGE), desk.uncommitted()
    start = desk.head()

    counts = {"files": 2, "log_entries": 1, "transcripts": 2}
    assert desk.json("prune", "--older-than", "90d", "--dry-run", at=LATER) == counts | {"commit": None}
    assert desk.head() == start
    assert desk.json("prune", "--older-than", "90d", at=LATER) == counts | {"commit": desk.head()}

    log = desk.text("wiki/log.md")
    for receipt in (old, annotated, newest, held):
        assert (desk.root / receipt["output"]).exists() == (receipt["run"] in log) == (receipt is not old)
    assert "note | Mine" in log
    assert desk.json("prune", "--older-than", "90d", at=LATER)["commit"] is None
    assert desk.json("rebuild")["changed"] == []
    assert (desk.json("history"), desk.text("state.json"), desk.text(PAGE), desk.uncommitted()) == before
    assert f"report of {old['run']}" in desk.auto("show", old["run"]).stdout
    desk.auto("accept", held["run"])
    assert desk.text("wiki/new.md") == "# New\n"


def test_attachments_go_whatever_their_size_and_line_ends_but_not_with_a_staged_edit(desk):
    desk.put(".gitattributes", "*.csv text eol=crlf\n")
    desk.automation(run=f"{ADD_FACT}; {ATTACH}")
    large, staged, _ = ((desk.root / desk.run(at=f"2026-03-0{day}T09:00")["output"]).parent for day in (1, 2, 3))
    (large / "data.csv").write_bytes(b"data\r\n")
    for number in range(12):
        (large / f"{number}.pdf").write_bytes(bytes([number]) * 8_000_000)
    desk.commit()
    (staged / "data.csv").write_text("mine\n")
    desk.git("add", str(staged))
    (staged / "data.csv").write_text("data\n")

    capped = ["sh", "-c", 'ulimit -d 150000; exec "$0" prune --older-than 90d', AUTO]
    subprocess.run(capped, cwd=desk.root, env=desk.env | {"AUTO_NOW": LATER}, check=True)

    assert (large.exists(), desk.git("ls-files", str(large))) == (False, "")
    assert desk.uncommitted() == ["MM outputs/2026-03-02/task/data.csv"]
