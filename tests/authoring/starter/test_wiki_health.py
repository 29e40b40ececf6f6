import csv
import os
import re
import sys

import pytest

GUIDE = """---
aliases: [Handbook]
---
# Set up: the `auto` tool!
## Notes
## Notes
## Café & more {#custom}
<a name="Legacy"></a>

A claim. ^claim-1
"""
FILES = {
    "wiki/deep/My Guide.md": GUIDE,
    "wiki/img/cat.png": "",
    "wiki/v1.2.md": "",
    "wiki/cafe\u0301.md": "",
    "README.md": "# Usage",
    ".gitignore": "private/\n*.pdf\n",
}
SOUND = [
    "[[My Guide]] [[my guide|shown]] [[deep/My Guide.md]] [[Handbook]] [[v1.2]] [[caf\u00e9]] [[../README]]",
    "[[My Guide#Set up the auto tool]] [[My Guide#Set up: the `auto` tool!#Notes]] [[My Guide#^claim-1]]",
    "![[cat.png|100]] ![[My Guide#Notes]] ![[paper.pdf#page=3]] [[_TOC_]] [[private/diary]]",
    "| a |\n|---|\n| [[My Guide\\|shown]] |",
    "[a](deep/My%20Guide.md#set-up-the-auto-tool) [b](<deep/My Guide.md#notes-1>) [c](deep/My%20Guide#custom)",
    "[a](deep/My%20Guide.md#Legacy) [b](deep/My%20Guide.md#^claim-1) [c](deep/) ![d](img/cat.png?raw=1)",
    "[a](/README.md#usage) [b](../README.md#L1) [c](/v1.2.md) [d](../../issues) [e](#top) [f]() [g](..)",
    "[a](https://example.org/x) [b](mailto:a@example.org) [c](//example.org) [[1]](https://example.org)",
    "[a](../outputs/2026-01-01/x/script.md) [b](private/diary.md) [c]({{site.url}}/x)",
    "`[[no]]` \\[[no]] $[[1, 2]]$ <!-- [[no]] -->\n\n```\n[a](no.md)\n```\n\n    [[no]]\n\n<![odd[ html",
    "A claim.[^1]\n\n[^1]: Ibid.",
    '<h2 align="center">Our <b>sponsors</b></h2>\n\n[a](#our-sponsors)',
    "a %% [[no]] %% `%%` b\n\n%%\n```\n[[no]]\n%%\n\n`[^no]` \\[^no] [[<% tp.title %>]] [[1, 2], [3]]\n\n%%\n[[no]]",
    "# Here\n[[#Here]] [a](#here)",
]
BROKEN = {
    "[[Gone|shown]] costs $5, [[gone#part]] $6": "[[Gone]]",
    "Old.[^survey] New.[^B]\n\n> [^b]: Seen.": "[^survey]",
    "`%%` [[Between]] `%%` 100%% [[Between]](CEO)": "[[Between]]",
    "![[dog.png]]": "[[dog.png]]",
    "[[other/My Guide]]": "[[other/My Guide]]",
    "[[My Guide#Nowhere]]": "deep/My Guide.md#Nowhere",
    "[[My Guide#^notes]]": "deep/My Guide.md#^notes",
    "[a](deep/My%20Guide.md#notes-2)": "deep/My Guide.md#notes-2",
    "[a](../README.md#install)": "../README.md#install",
    "[a](My%20Guide.md)": "My Guide.md",
    "[a](/from/root)": "/from/root",
    "[a](img/Cat.png)": "img/Cat.png",
    "[a][ref]\n\n[ref]: ref.md": "ref.md",
    '<img src="logo.svg">': "logo.svg",
    '---\nup: "[[Parent]]"\n---': "[[Parent]]",
    "Text.[^1]\n\n[^1]: [[Source]]": "[[Source]]",
    "[[:(odd)name]]": "[[:(odd)name]]",
}


def missing_targets(run):
    return set(re.findall(r"^- [\d,]+ links? to (.*?) in \[", run.text, re.MULTILINE))


def listed_under(heading, run):
    rows = run.text.partition(f"## {heading}")[2].partition("\n## ")[0]
    return re.findall(r"^- \[(.*?)\]\(", rows, re.MULTILINE)


def test_only_broken_links_are_reported(workspace):
    workspace.commit(FILES | {f"wiki/{number}.md": text for number, text in enumerate([*SOUND, *BROKEN])})
    run = workspace.run("wiki-health")
    assert missing_targets(run) == set(BROKEN.values())
    assert "\n- 2 links to [[Gone]]" in run.text


def test_in_a_vault_markdown_links_resolve_by_name_and_the_workspace_is_not_pages(workspace):
    workspace.wiki = "."
    not_pages = ["automations/a.md", "scripts/a.md", "outputs/a.md", "AGENTS.md", ".trash/a.md"]
    workspace.commit({"a.md": "[b](B.md)", "deep/b.md": "[[a]]"} | dict.fromkeys(not_pages, "[[gone]]"))
    metrics = workspace.run("wiki-health").metrics
    assert metrics == {"pages": 2, "broken_links": 0, "bad_frontmatter": 0, "orphans": 0, "stale_pages": 0}


def test_orphans(workspace):
    pages = {
        "index": "[t](topic/) [[topic/a]]\n<!-- auto:index -->\n[[listed]]\n<!-- /auto:index -->",
        "log": "[[listed]]",
        "topic/a": "[[./twin]]",
        "selfish": "[[selfish]]",
    } | dict.fromkeys(["README", "HEARTBEAT", "topic/README", "topic/twin", "twin", "listed"], "")
    workspace.commit({f"wiki/{name}.md": text for name, text in pages.items()})
    assert listed_under("Orphans", workspace.run("wiki-health")) == ["listed.md", "selfish.md", "twin.md"]


def test_bad_frontmatter(workspace):
    bad = {"colon": "---\na: b\nc: d: e\n---", "list": "---\n- a\n---", "nul": "---\na: \0\n---", "open": "---\na: b\n"}
    good = {"empty": "---\n---\n", "rule": "---\n\nText", "date": "---\nday: 2026-13-45\n---"}
    workspace.commit({f"wiki/{name}.md": text for name, text in (bad | good).items()})
    run = workspace.run("wiki-health")
    assert listed_under("Bad frontmatter", run) == [f"{name}.md" for name in bad]
    assert "(colon.md): mapping values are not allowed in this context on line 3" in run.page


def test_stale_pages_are_measured_from_a_persons_last_edit(workspace):
    workspace.path /= "notes"
    workspace.commit({"wiki/old.md": "", "wiki/kept-up.md": ""}, date="2024-01-01")
    workspace.commit({"wiki/middle.md": ""}, date="2024-12-01")
    workspace.commit({"wiki/new.md": ""}, date="2025-01-01")
    workspace.commit({"wiki/kept-up.md": "news"}, "Run\n\nAuto-Run: 1", date="2026-01-01")
    assert listed_under("Stale", workspace.run("wiki-health")) == ["old.md"]
    assert listed_under("Stale", workspace.run("wiki-health", **{"with": {"stale_days": 7}})) == ["old.md", "middle.md"]


def test_a_shallow_clone_says_that_it_lacks_dates(workspace):
    workspace.commit({"wiki/old.md": "", "wiki/older.md": ""}, date="2024-01-01")
    workspace.clone_shallow()
    workspace.commit({"wiki/new.md": ""}, date="2026-01-01")
    cut = workspace.run("wiki-health")
    assert "lacks the dates of 2 pages" in cut.page and "stale_pages" not in cut.metrics
    assert "last changed" not in cut.page


@pytest.mark.parametrize("shallow", [False, True])
def test_drafts_resolve_but_are_never_named(workspace, shallow):
    workspace.commit({"wiki/a.md": "[[secret#part]] [[deleted]]", "wiki/deleted.md": ""})
    workspace.land(workspace.run("repo-digest"))
    if shallow:
        workspace.clone_shallow()
    workspace.write({"wiki/secret.md": "---\na: b: c\n---\n# Part\n[[secret plan]] [[a]]"})
    (workspace.path / "wiki/deleted.md").unlink()
    run = workspace.run("wiki-health")
    assert missing_targets(run) == {"[[deleted]]"}
    assert run.report.startswith("Checked 1 page, and left out 1 uncommitted draft.")
    assert "secret" not in run.page + run.report


def test_a_link_to_a_heading_that_a_draft_lacks_is_broken(workspace):
    workspace.commit({"wiki/a.md": "[[Plan#Step]] [[Plan#Goal]]"})
    workspace.write({"wiki/secret/Plan.md": "# Goal\n"})
    run = workspace.run("wiki-health")
    assert (run.metrics["broken_links"], "[[Plan#Step]]" in run.text, "secret" in run.text) == (1, True, False)


def test_a_large_wikis_findings_follow_edits_too_small_to_be_cached(workspace):
    workspace.commit({f"wiki/p{n}.md": f"# Part\n[[p{(n + 1) % 400}#Part]]" for n in range(400)})
    broken = [workspace.run("wiki-health").metrics["broken_links"]]
    for path, heading in (("p1", "Other"), ("p9", "Other"), ("p1", "Part")):
        workspace.commit({f"wiki/{path}.md": f"# {heading}\n"})
        broken.append(workspace.run("wiki-health").metrics["broken_links"])
    assert broken == [0, 1, 2, 1]


def test_an_uncommitted_move_orphans_nothing(workspace):
    workspace.commit({"wiki/a.md": "[[b]]", "wiki/b.md": "[[a]]"})
    workspace.write({"wiki/sub/a.md": "[[b]]"})
    (workspace.path / "wiki/a.md").unlink()
    assert workspace.run("wiki-health").metrics["orphans"] == 0


def test_odd_files(workspace):
    workspace.write({"wiki/windows.md": b"\xef\xbb\xbf---\r\naliases: pc\r\n---\r\n# Caf\xe9\r\nText ^id\r\n"})
    if sys.platform == "linux":  # macOS refuses a name that is not UTF-8
        workspace.write({os.fsdecode(b"wiki/caf\xe9.md"): ""})
    (workspace.temp / "outside.md").write_text("[[leak]]")
    (workspace.path / "wiki/linked.md").symlink_to(workspace.temp / "outside.md")
    (workspace.path / "wiki/loop").symlink_to(".")
    (workspace.path / "wiki/dangling.md").symlink_to("nowhere")
    links = f"[[pc#^id]] [[linked#any]] [a](loop/x.md) [[gone]] [b](%00) [c](%FF) [d]({'x' * 300})"
    workspace.commit({"wiki/new\nline.md": links, "wiki/binary.md": bytes(range(256)), "wiki/folder.md/a.md": ""})
    run = workspace.run("wiki-health")
    assert run.metrics["broken_links"] == 4
    assert "leak" not in run.page


def test_25000_broken_links_make_a_small_page_and_one_full_list(workspace):
    def links(page):
        return "[[Popular]]\n\n" + "\n\n".join(f"[[gone {page} {number}]]" for number in range(249))

    workspace.commit({f"wiki/{page}.md": links(page) for page in range(100)})
    run = workspace.run("wiki-health")
    assert run.summary.startswith("25,000 broken links")
    assert "## Broken links\n\n- 100 links to [[Popular]]" in run.text
    assert len(run.page) < 5_000
    with (workspace.path / "outputs/2026-03-02/wiki-health/findings.csv").open() as file:
        assert sum(row["kind"] == "broken_links" for row in csv.DictReader(file)) == 25_000
    assert workspace.run("wiki-health", date="2026-03-09").page == run.page
    assert not (workspace.path / "outputs/2026-03-09").exists()


def test_a_vault_with_canvases_twins_and_ignored_attachments(workspace):
    cards = '{"nodes": [{"file": "x/twin.md", "subpath": "#No"}, {"text": "[[y/top]]"}, {"file": "lost.md"}]}'
    pages = {
        "index.md": "[[twin]] [[board.canvas]] [[y/a]] ![[photo.png]] [[pc]]",
        "y/a.md": "---\naliases: pc\n---\n[[top]] [[twin]]",
        "board.canvas": cards,
    } | dict.fromkeys(["top.md", "y/top.md", "x/twin.md", "y/twin.md"], "")
    workspace.commit({f"wiki/{name}": text for name, text in pages.items()})
    run = workspace.run("wiki-health", untracked=["wiki/.obsidian/", "wiki/media/photo.png"])
    assert missing_targets(run) == {"x/twin.md#No", "[[lost.md]]", "[[pc]]"}
    assert "(index.md): [[twin]] fits x/twin.md" in run.text
    assert listed_under("Ambiguous", run) == ["index.md"]
    assert (run.metrics["orphans"], run.metrics["pages"]) == (0, 5)


def test_names_stay_text_in_a_spreadsheet_and_the_cache_follows_edits(workspace):
    workspace.wiki = "."
    workspace.commit({"=1+1.md": "[a](@x) [b](-2) [c](1.10) " * 11})
    workspace.run("wiki-health")
    with (workspace.path / "outputs/2026-03-02/wiki-health/findings.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert {row[key] for row in rows for key in ("page", "detail")} == {"'=1+1.md", "'@x", "'-2", "'1.10", ""}
    workspace.commit({"@x.md": ""})
    assert workspace.run("wiki-health").metrics["broken_links"] == 22
    [cache] = workspace.temp.rglob("pages-*")
    cache.write_text("[cut")
    workspace.commit({"=1+1.md": "[[gone]]"})
    assert workspace.run("wiki-health").metrics["broken_links"] == 1


def test_a_sound_page_is_checked_again_when_what_it_links_to_changes(workspace):
    filler = {f"wiki/many/{n}.md": f"[[{(n + 1) % 1000}]]" for n in range(1000)}  # enough for several processes
    pages = {"wiki/a.md": "[[b#Part]] [[Nick]]", "wiki/b.md": "# Part", "wiki/z.md": "---\naliases: [Nick]\n---\n[[a]]"}
    for files, broken, orphans in [
        (filler | pages, 0, 0),
        ({"wiki/b.md": "# Trap"}, 1, 0),
        ({"wiki/b.md": "# Part"}, 0, 0),
        ({"wiki/many/5.md": "No link."}, 0, 1),
        ({"wiki/z.md": "[[a]]"}, 1, 2),
        ({"wiki/nick.md": ""}, 0, 2),
    ]:
        workspace.commit(files)
        metrics = workspace.run("wiki-health").metrics
        assert (metrics["broken_links"], metrics["orphans"]) == (broken, orphans), files


def test_a_draft_line_of_a_committed_page_is_counted_but_never_quoted(workspace):
    workspace.commit({"wiki/a.md": "[[old]] [[b]]\n", "wiki/b.md": "[[a]]\n"})
    draft = "---\nsecret: b: c\n---\n[[old]] [[b]] [[secret]] [x](secret/y.md) [[b#secret]] [^secret]\n"
    workspace.write({"wiki/a.md": draft})
    run = workspace.run("wiki-health")
    assert (run.metrics["broken_links"], run.metrics["bad_frontmatter"]) == (5, 1)
    assert "[[old]]" in run.text and "secret" not in run.page + run.report
    assert "[[secret]]" in workspace.run("wiki-health", drafts_are_public=True).text


def test_in_a_vault_no_name_finds_the_trash_or_what_lies_outside(workspace):
    links = "[[Old]] ![[pic.png]] [[README]] [x](Old.md) [y](../README.md)"
    elsewhere = ["wiki/.obsidian/app.json", "wiki/.trash/Old.md", "wiki/.trash/pic.png", "README.md"]
    workspace.commit({"wiki/a.md": links} | dict.fromkeys(elsewhere, ""))
    assert missing_targets(workspace.run("wiki-health")) == {"[[Old]]", "[[pic.png]]", "[[README]]", "Old.md"}


def test_before_the_first_commit_nothing_is_quoted_and_it_says_why(make_desk):
    desk = make_desk(commit=False)
    desk.put("wiki/a.md", "For more, see [[Secret thing]] and others.\n[[Secret plan]]\n")
    desk.auto("init")
    run = desk.run("wiki-health")
    assert (run["status"], "Most pages are not committed" in run["summary"]) == ("promoted", True)
    assert "Secret" not in desk.git("log", "--patch")


def test_its_page_outlives_an_editors_link_updates_but_erases_no_uncommitted_note(desk):
    desk.put("wiki/lonely page.md", "[[gone]]\n")
    desk.auto("init")
    desk.commit()
    desk.run("wiki-health")
    desk.git("mv", "wiki/lonely page.md", "wiki/quiet place.md")
    desk.put("wiki/health.md", desk.text("wiki/health.md").replace("(lonely%20page", "(quiet%20place"))
    assert desk.run("wiki-health")["status"] == "promoted"
    desk.commit()
    desk.put("wiki/health.md", desk.text("wiki/health.md") + "Ask the library.\n")
    assert desk.run("wiki-health", exits=3)["reason"] == "shrink"
    assert desk.text("wiki/health.md").endswith("Ask the library.\n")
