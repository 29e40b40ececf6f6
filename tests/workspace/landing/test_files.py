"""Line ends, filters, encodings, names and links."""

import os
import shlex

import pytest
from support import ADD_FACT, PAGE, TOPIC

ROT13 = "tr a-zA-Z n-za-mN-ZA-M"


@pytest.mark.parametrize("how", ["autocrlf", "eol=crlf", "committed with crlf"])
def test_crlf_stays_on_disk_and_git_stores_what_git_add_would(desk, how):
    if how == "autocrlf":
        desk.git("config", "core.autocrlf", "true")
    elif how == "eol=crlf":
        desk.put(".gitattributes", "* text eol=crlf\n")
    crlf = TOPIC.replace("\n", "\r\n")
    desk.put(PAGE, crlf)
    desk.put("wiki/log.md", "# Log\r\n")
    desk.automation(run=f'printf "new\\r\\n" >> {PAGE}')
    desk.put(PAGE, crlf.replace("fact 2\r", "mine\r"))

    desk.run()

    assert desk.text(PAGE) == crlf.replace("fact 2\r", "mine\r") + "new\r\n"
    assert desk.git("show", f"HEAD:{PAGE}") == (crlf + "new\r\n" if how == "committed with crlf" else TOPIC + "new\n")
    assert desk.text("wiki/log.md").count("\n") == desk.text("wiki/log.md").count("\r\n") > 3
    assert desk.uncommitted() == [f" M {PAGE}"]


@pytest.mark.parametrize("attribute", ["filter=cipher", "text eol=crlf"])
def test_a_whole_life_under_conversions_of_pages_outputs_and_ledgers(desk, attribute):
    for direction in ("clean", "smudge"):
        desk.git("config", f"filter.cipher.{direction}", ROT13)
    desk.put(".gitattributes", "".join(f"{path} {attribute}\n" for path in ("wiki/**", "outputs/**", "state.json")))
    desk.git("add", "--renormalize", ".")
    desk.automation(run=f"{ADD_FACT}; echo confidential", approval="ask")

    run = desk.run(exits=3, at="2026-03-01T09:00")["run"]
    for path in ("wiki", "outputs"):  # as a clone would have them
        desk.git("rm", "-r", "--quiet", path)
        desk.git("checkout", "HEAD", "--", path)
    desk.auto("accept", run)

    assert desk.text(PAGE).replace("\r", "") == f"{TOPIC}new {run}\n"
    assert desk.uncommitted() == []
    if "cipher" in attribute:
        assert desk.git("grep", "-E", "confidential|fact 1|last_run|Status", "HEAD", "--", ":!auto*", check=False) == ""
    assert desk.json("rebuild")["commit"] is None
    assert "confidential" in desk.auto("show", run).stdout
    desk.auto("undo", run)
    assert (desk.text(PAGE).replace("\r", ""), desk.uncommitted()) == (TOPIC, [])


def test_a_filter_that_fails_leaves_the_run_pending_and_nothing_in_the_clear(desk):
    desk.git("config", "filter.cipher.clean", "false")
    desk.git("config", "filter.cipher.smudge", "cat")
    desk.git("config", "filter.cipher.required", "true")
    desk.put(".gitattributes", "outputs/** filter=cipher\n")
    desk.automation(run="echo confidential")
    start = desk.head()

    assert desk.run(exits=75)["status"] == "pending"
    assert (desk.head(), desk.uncommitted()) == (start, [])


@pytest.mark.parametrize("approval", ["auto", "ask"])
def test_odd_names_and_other_encodings_land_byte_for_byte(desk, approval):
    names = ["a b", 'it\'s "so"', "été 日本", "-rf", ":(top)x", "star*[1]", "back\\slash", "#hash", "dir x/ page "]
    paths = sorted(f"wiki/{name}.md" for name in names)
    latin = "café\n".encode("latin-1") * 3
    for path in paths[::2]:
        desk.put(path, latin)
    desk.put("wiki/star-1.md", "bystander\n")
    appends = "; ".join(f"printf '\\351\\n' >> {shlex.quote(path)}" for path in paths)
    desk.automation(run=f"mkdir -p 'wiki/dir x'; {appends}", wiki_targets=["wiki/"], approval=approval)

    receipt = desk.run(exits=3 if approval == "ask" else 0)
    if approval == "ask":
        desk.auto("accept", receipt["run"])

    assert [(desk.root / path).read_bytes() for path in paths[::2]] == [latin + b"\xe9\n"] * 5
    assert [(desk.root / path).read_bytes() for path in paths[1::2]] == [b"\xe9\n"] * 4
    assert desk.uncommitted() == []


def test_names_that_are_not_text_do_not_stop_a_run(desk):
    odd = ["wiki/line\nbreak.md", "fold\ner/page.md", "folder /page.md", "!#[x]/page.md"]
    if os.uname().sysname == "Linux":
        odd.append(os.fsdecode(b"wiki/caf\xe9.md"))
    for path in odd:
        desk.put(path, "# Odd\n")
    desk.automation(run='for page in wiki/*.md */page.md; do echo more >> "$page"; done', wiki_targets=["wiki/"])
    desk.put("wiki/draft\t\n.md", "mine\n")

    receipt = desk.run(exits=None)

    assert receipt["status"] in ("promoted", "held")
    assert "folder /page.md" in receipt["refused"]
    assert len(desk.uncommitted()) == 1
    assert desk.json("rebuild")["commit"] is None


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="twins need a case-sensitive file system")
def test_a_case_twin_is_held_but_a_rename_to_another_case_lands(desk):
    desk.automation("page", run="echo twin > wiki/Topic.md", wiki_targets=["wiki/"])
    desk.automation("pair", run="mkdir wiki/x wiki/X; echo 1 | tee wiki/x/a.md wiki/X/b.md", wiki_targets=["wiki/"])
    desk.automation("rename", run=f"mv {PAGE} wiki/Topic.md", wiki_targets=["wiki/"])

    assert [desk.run(slug, exits=3)["reason"] for slug in ("page", "pair")] == ["conflict"] * 2
    assert desk.run("rename")["changed"] == ["wiki/Topic.md", PAGE]
    assert (desk.text("wiki/Topic.md"), desk.uncommitted()) == (TOPIC, [])


def test_links_are_never_promoted_or_written_through(desk):
    (desk.root / "wiki/alias.md").symlink_to("topic.md")
    script = f"{ADD_FACT}; ln -s topic.md wiki/link.md; rm wiki/alias.md; echo plain > wiki/alias.md"
    desk.automation(run=script, wiki_targets=["wiki/"])
    receipt = desk.run()
    assert (receipt["changed"], receipt["refused"]) == ([PAGE], ["wiki/alias.md", "wiki/link.md"])

    desk.put(".git/info/exclude", "wiki/away\n")
    (desk.root / "wiki/away").symlink_to(desk.outside)
    desk.automation(run="mkdir wiki/away; echo x > wiki/away/page.md", wiki_targets=["wiki/"])
    assert desk.run(exits=None)["changed"] == []
    assert list(desk.outside.iterdir()) == []


def test_one_files_mode_never_passes_to_another(desk):
    desk.automation(run=ADD_FACT)
    desk.run()
    for leftover in range(6):  # as a landing that was killed leaves them
        desk.put(f".git/auto/landing/file-{leftover}", "old")
        (desk.root / f".git/auto/landing/file-{leftover}").chmod(0o555)

    desk.run()

    assert desk.uncommitted() == []
