import pytest
from markdown_it import MarkdownIt

PAGES = {"wiki-health": "wiki/health.md", "repo-digest": "wiki/repo-digest.md"}


@pytest.mark.parametrize("layout", ["plain", "vault", "subfolder", "no commit", "shallow"])
def test_pages_stay_identical_when_only_runs_have_happened(workspace, layout):
    if layout == "vault":
        workspace.wiki = "."
    if layout == "subfolder":
        workspace.path /= "my notes"
    pages = {f"{workspace.wiki}/a.md": "[[gone]] [[health]] [[log]] [i](index.md#index)", f"{workspace.wiki}/b.md": ""}
    (workspace.write if layout == "no commit" else workspace.commit)(pages)
    if layout == "shallow":
        workspace.clone_shallow()

    first = {}
    for slug in PAGES:
        first[slug] = workspace.run(slug, drafts_are_public=layout == "no commit")
        workspace.land(first[slug])

    counts, _, undated = first["wiki-health"].summary.partition(" This shallow clone")
    assert counts == "1 broken link, 0 pages with bad frontmatter, 2 orphans and 0 stale pages."
    assert bool(undated) == (layout == "shallow")
    before = workspace.git("status", "--porcelain")
    for slug in PAGES:
        assert workspace.run(slug, date="2031-01-01", drafts_are_public=layout == "no commit").page == first[slug].page
    assert workspace.git("status", "--porcelain") == before


@pytest.mark.parametrize(("slug", "page"), PAGES.items())
def test_a_persons_page_is_never_overwritten(workspace, slug, page):
    mine = f"---\ntitle: Mine\n---\ngenerated_by: scripts/{slug.replace('-', '_')}.py\n"
    workspace.commit({page: mine})
    assert f"{page} was not created by" in workspace.run(slug).error
    assert (workspace.path / page).read_text() == mine


@pytest.mark.parametrize("targets", [[], ["wiki/*.md"], ["wiki"]])
def test_a_target_that_is_not_one_page_is_explained(workspace, targets):
    workspace.write({"wiki/a.md": ""})
    assert "`wiki_targets` in automations/repo-digest.md" in workspace.run("repo-digest", wiki_targets=targets).error


def test_a_page_checked_out_with_crlf_is_recognised_and_left_alone(workspace):
    with_crlf = workspace.run("wiki-health").page.replace("\n", "\r\n")
    workspace.write({"wiki/health.md": with_crlf})
    assert workspace.run("wiki-health").page == with_crlf


def test_peoples_text_stays_text(workspace):
    subject = "[[x]] ![y](z.md) <img src=q> `a` *b* &amp; <!-- auto:index -->"
    workspace.commit({"wiki/[a](b) #1 100%.md": "[[<b>*gone*]]"}, subject)
    digest, health = workspace.run("repo-digest"), workspace.run("wiki-health")
    assert subject.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;") in MarkdownIt().render(digest.page)

    # Without their marker, the two pages are checked like any other.
    copies = {"wiki/one.md": digest.page, "wiki/two.md": health.page}
    workspace.commit({name: text.replace("generated_by", "copied_from") for name, text in copies.items()})
    assert workspace.run("wiki-health").metrics["broken_links"] == health.metrics["broken_links"] == 1
