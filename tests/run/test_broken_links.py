"""The criterion `broken-link`."""

import pytest

from mdauto.wiki import links
from mdauto.wiki.graph import Graph, Layout, broken_by, spelt

START = {
    "a.md": "# One\n\nText ^id\n\n[up](c.md)",
    "b.md": "[[a#One]] [[a#^id]] ![[pic.png]] [[never]] %% [[d]] %%",
    "c.md": "",
    "d.md": "",
    "pic.png": "",
    "log.md": "[[d]]",
    "index.md": "<!-- auto:index -->\n[[d]]\n<!-- /auto:index -->\n",
    "health.md": "---\ngenerated_by: wiki-health\n---\n[[d]]",
}


def graph_of(pages):
    files = {f"wiki/{name}": text.encode() for name, text in pages.items() if text is not None}
    layout = Layout(".", "wiki", "wiki/index.md", "wiki/log.md", ["wiki-health"])
    return Graph(layout, files, lambda paths: {path: links.scan(path, files[path]) for path in paths})


@pytest.mark.parametrize(
    ("change", "broken"),
    [
        ({"d.md": None, "c.md": "[[not yet]]"}, []),
        ({"pic.png": None}, ["[[pic.png]]"]),
        ({"deep/pic.png": ""}, []),
        ({"a.md": "# Two\n\nText ^id"}, ["[[a#One]]"]),
        ({"a.md": "## one!\n\nText"}, ["[[a#^id]]"]),
        ({"a.md": None, "deep/a.md": START["a.md"]}, ["c.md"]),
        ({"a.md": None, "e.md": START["a.md"], "b.md": "[[e#One]] [[never]]"}, []),
    ],
)
def test_only_links_that_worked_and_still_stand_count(change, broken):
    assert [spelt(edge.link) for edge in broken_by(graph_of(START), graph_of(START | change))] == broken


def test_a_rename_is_held_when_its_mends_are_refused_and_no_draft_is_named(desk):
    for path, text in {"wiki/a/old.md": "Text\n", "wiki/b.md": "[[old]]\n", ".gitignore": "media/\n"}.items():
        desk.put(path, text)
    rename = "mv wiki/a/old.md wiki/a/new.md; sed -i.bak s/old/new/ wiki/b.md; rm wiki/b.md.bak"
    desk.automation(run=rename, wiki_targets=["wiki/a/"])
    desk.commit()
    desk.put("wiki/diary.md", "[[old]]\n")
    said = desk.auto("run", "task", exits=3).stdout
    assert "held (broken-link)" in said
    assert "2 working links would break: [[old]] in wiki/b.md" in said
    assert "diary" not in said + desk.git("log", "--patch")

    (desk.root / "wiki/diary.md").unlink()
    desk.put("wiki/media/photo.png", "")
    desk.automation(run=f"{rename}; echo '[[later]] ![[photo.png]]' >> wiki/b.md", wiki_targets=["wiki/"])
    assert "lead nowhere yet: [[later]] in wiki/b.md." in desk.auto("show", desk.run()["run"]).stdout.replace("\\", "")
    desk.automation(uses="wiki-health", wiki_targets=["wiki/health.md"])
    assert desk.run()["metrics"]["broken_links"] == 1


def test_a_page_that_takes_over_a_name_is_held(desk):
    desk.put("wiki/people/Mercury.md", "The singer.\n")
    desk.put("wiki/band.md", "[[mercury]]\n")
    desk.automation(run="echo The planet. > wiki/Mercury.md", wiki_targets=["wiki/"])
    run = desk.run(exits=3)
    assert run["reason"] == "broken-link"
    assert "1 working link would break or lead elsewhere" in desk.text(run["output"])

    start = {"x/a.md": "", "y/long/a.md": "", "index.md": "[[a]]"}
    assert len(broken_by(graph_of(start), graph_of(start | {"x/a.md": None}))) == 1
    assert broken_by(graph_of(start), graph_of(start | {"x/a.md": None, "z/a.md": ""})) == []
