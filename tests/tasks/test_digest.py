"""`render: digest`: its check, its files and its announcement."""

import json

import pytest
from markdown_it import MarkdownIt
from support import ADD_FACT

from mdauto.tasks.digest import facts, layout

ITEM = {"title": "Ferry", "url": "https://example.org/1", "category": "Harbour", "summary": "It is back."}
PRINT = 'cat "$OUTSIDE/facts"'


def checked(*items, **rest):
    return facts.checked({"items": list(items), **rest}, title="News", date="2026-03-02")


def run_with(desk, *items, **options):
    (desk.outside / "facts").write_text(json.dumps({"items": items}))
    return desk.run(**options)


@pytest.mark.parametrize("key", ["url", "image"])
@pytest.mark.parametrize(
    "address",
    [
        *("javascript:alert(1)", "data:image/png;base64,AA", "//example.org", "/a", "https://", " https://example.org"),
        *("ht\ntps://example.org", "https://example.org@example.net", "https://example.org\\a", "http://["),
    ],
)
def test_only_plain_web_addresses_pass(key, address):
    with pytest.raises(facts.InvalidDigest, match=rf"items\[0\].{key}"):
        checked(ITEM | {key: address})


@pytest.mark.parametrize(
    ("items", "said"),
    [
        ([{"url": "https://example.org"}], "'title' is a required"),
        ([ITEM | {"link": "x"}], "'link' was unexpected"),
        ([ITEM | {"summary": "long " * 500}], "is too long"),
        ([ITEM | {"image": f"https://example.org/a.png{end}"} for end in ("", "#2")], "item 0 is repeated"),
    ],
)
def test_what_does_not_fit_is_named(items, said):
    with pytest.raises(facts.InvalidDigest, match=said):
        checked(*items)


def test_text_stays_text_in_both_forms():
    text = "\"><x-tag a='b'> [a](javascript:b) {{ 7 * 7 }} \ud800"
    item = dict.fromkeys(("title", "summary", "category", "source", "date"), text)
    digest = checked(item | {"url": 'https://example.org/a)"><x-tag>'}, ITEM, title=text, summary=text, notes=[text])
    for page in (layout.as_html(digest), MarkdownIt().render(layout.as_markdown(digest))):
        assert b"<x-tag" not in page.encode() and 'href="javascript' not in page and "{{ 7 * 7 }}" in page


def test_a_digest_lands_and_is_announced_once_and_an_empty_one_is_not(desk, site):
    desk.automation(run=PRINT, render="digest", output_format="markdown", notify=site.phone)
    run = run_with(desk, ITEM)
    page = run["output"].replace("script.md", f"digest-{run['run']}.html")
    assert (run["status"], desk.uncommitted()) == ("no-op", [])
    assert "Ferry" in desk.text(page)
    assert "## Harbour\n\n- [Ferry](https://example.org/1): It is back." in desk.text(run["output"])
    assert run_with(desk)["summary"] == "Nothing new this time."
    assert site.told == [f"task: its digest is at {page}. 1 item."]


def test_a_held_digest_is_announced_once_it_is_accepted(desk, site):
    notify = {"to": site.phone, "on": "promoted"}
    desk.automation(run=f"{ADD_FACT}; {PRINT}", render="digest", approval="ask", notify=notify)
    desk.automation("other", run="true")
    held = run_with(desk, ITEM, exits=3)
    assert site.told == []
    desk.auto("accept", held["run"])
    desk.run("other")
    assert [f"digest-{held['run']}.html" in news for news in site.told] == [True]


def test_a_failed_check_lands_no_page_and_sends_no_link(desk, site):
    own_page = 'echo hi > "outputs/$AUTO_DATE/task/own.html"'
    desk.automation(run=f"{ADD_FACT}; {own_page}; {PRINT}", render="digest", notify=site.phone)
    run = run_with(desk, ITEM | {"url": "javascript:alert(1)"}, exits=1)
    assert (run["reason"], run["changed"]) == ("logic", []) and "did not pass its check" in run["summary"]
    assert not list(desk.root.glob("outputs/**/*.html")) and not any(".html" in news for news in site.told)


def test_an_agent_is_given_the_schema_and_a_diff_is_refused(desk):
    desk.automation(render="digest")
    prompt = desk.json("prompt", "task")["prompt"]
    assert "one JSON document" in prompt and '"required": ["items"]' in prompt
    desk.automation(render="digest", output_format="diff")
    assert "needs a JSON report" in desk.auto("validate", exits=2).stderr
