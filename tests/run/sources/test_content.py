import json

import pytest

from mdauto.integrations.sources import bounds


def rss(entries, built="1"):
    items = "".join(
        f"<item><guid>{name}</guid><title>{name}</title><link>/{name}</link>"
        f"<pubDate>Mon, 01 Jan 2024 00:00:00 GMT</pubDate><description><![CDATA[<p>{text}</p>]]></description></item>"
        for name, text in entries.items()
    )
    channel = f"<channel><lastBuildDate>{built}</lastBuildDate>{items}</channel>"
    return f'<?xml version="1.0"?><!-- a > b --><rss version="2.0">{channel}</rss>', "text/xml"


def atom(entries, built="1"):
    items = "".join(
        f'<entry><id>{name}</id><title>{name}</title><link href="/{name}"/><updated>2024-01-01T00:00:00Z</updated>'
        f'<content type="html">&lt;b&gt;{text}&lt;/b&gt;</content></entry>'
        for name, text in entries.items()
    )
    return f'<feed xmlns="http://www.w3.org/2005/Atom"><updated>{built}</updated>{items}</feed>', "application/atom+xml"


def json_feed(entries, built="1"):
    date = "2024-01-01T00:00:00+00:00"
    items = [
        {"id": name, "title": name, "url": f"/{name}", "date_published": date, "content_html": f"<p>{text}</p>"}
        for name, text in entries.items()
    ]
    return json.dumps({"version": "https://jsonfeed.org/version/1.1", "_built": built, "items": items}), "text/plain"


any_feed = pytest.mark.parametrize("feed", [rss, atom, json_feed])


@any_feed
def test_feeds_go_by_their_entries(watch, site, feed):
    url = site.serve(*feed({"a": "café", "b": "two"}))
    first = watch(url)
    link = url.replace("source", "a")
    date = "2024-01-01T00:00:00+00:00"
    entry = {"id": "a", "title": "a", "link": link, "date": date, "summary": "café", "image": None}
    assert (first.changes[0]["kind"], first.changes[0]["new"][0]) == ("feed", entry)
    assert watch(site.serve(*feed({"b": "two"}))) == ([], [])
    assert watch(site.serve(*feed({"b": "two", "a": "café"}, built="2"))) == ([], [])

    (change,) = watch(site.serve(*feed({"c": "three", "a": "tea"}))).changes
    assert [entry["title"] for entry in change["new"]] == ["c"]
    assert change["updated"] == [{**entry, "summary": "tea"}]
    assert watch(site.serve(*feed({"a": "café"}))).changes == []


@any_feed
def test_a_broken_feed_is_unreadable(watch, site, feed):
    watch(site.serve(*feed({"a": "one"})))
    body, media = feed({"b": "two", "a": "one"})
    for answer in [(body[:-30], media), ("", media), ("<html>Oops</html>", media), ("<p>Oops", "text/html")]:
        looked = watch(site.serve(*answer))
        assert (looked.changes, len(looked.unreadable)) == ([], 1)
    assert [entry["id"] for entry in watch(site.serve(body, media)).changes[0]["new"]] == ["b"]


def test_a_sloppy_feed_whose_entries_share_a_link(watch, site):
    def titles_new_in(*titles):
        items = "".join(f"<item><title>{title}</title><link>/status</link></item>" for title in titles)
        looked = watch(site.serve(f'<rss version="2.0"><channel>{items}</channel></rss>'))
        assert looked.unreadable == []
        return [entry["title"] for change in looked.changes for entry in change["new"]]

    assert titles_new_in("Q & A", "Down") == ["Q & A", "Down"]
    assert titles_new_in("Down") == []
    assert titles_new_in("Up", "Down", "Q & A") == ["Up"]


def test_a_feed_says_what_it_has_beyond_the_limit(watch, site, monkeypatch):
    monkeypatch.setattr(bounds, "WATCHED_ENTRIES", 3)
    url = site.serve(*rss(dict.fromkeys("abcde", "text")))
    assert watch(url).changes[0]["left_out"] == {"uncompared_entries": 2}
    assert watch(url).changes == []


def test_an_entry_is_the_same_by_its_id_or_its_link_or_its_content(watch, site):
    def news(*entries):
        tags = ("guid", "link", "title")
        parts = ([f"<{tag}>{it}</{tag}>" for tag, it in zip(tags, entry, strict=True) if it] for entry in entries)
        items = "".join(f"<item>{''.join(its)}</item>" for its in parts).replace("<guid>", '<guid isPermaLink="false">')
        looked = watch(site.serve(f'<rss version="2.0"><channel>{items}</channel></rss>'))
        return [entry["title"] for change in looked.changes for entry in change["new"] + change["updated"]]

    assert news(("1", "/a", "A"), ("1", "/a", "A"), ("2", "/b", "B"), ("3", "", "C")) == ["A", "B", "C"]
    assert news(("1", "/moved", "A"), ("renewed", "/b", "B"), ("renewed too", "", "C")) == []
    assert news(("4", "/b", "One at a time")) == ["One at a time"]
    assert news(("same", "/d", "D"), ("same", "/e", "E")) == ["D", "E"]
    assert news(("5", "", "Backup done"), ("6", "", "Backup done")) == ["Backup done"] * 2


def test_an_entry_that_leaves_its_feed_before_it_is_taken_still_waits(watch, site):
    watch(site.serve(*rss({"a": "one"})), take=False)
    watch(site.serve(*rss({"b": "two"})), take=False)
    looked = watch(site.serve(status=503))
    assert [entry["id"] for entry in looked.changes[0]["new"]] == ["b", "a"]
    assert watch(site.serve(*rss({"a": "one"}))) == ([], [])


def test_an_empty_answer_is_an_outage_and_a_page_may_go_back(watch, site):
    watch(site.serve("open"))
    assert [each.passing for each in watch(site.serve(" \n")).unreadable] == [True]
    assert watch(site.serve("open")) == ([], [])
    assert "-open\n+closed" in watch(f"{site.serve('closed')} (the shop)").changes[0]["diff"]
    assert "-closed\n+open" in watch(site.serve("open")).changes[0]["diff"]


def test_html_goes_by_its_text_and_links(watch, site):
    def page(noise, price="5", link="/v1"):
        html = (
            f'<html><script nonce="{noise}">x = "<p>{noise}"</script><style>.{noise} {{}}</style><!-- {noise} -->'
            f'<p class="{noise}">Tea{" " * len(noise)}costs\n<b>{price}</b></p><a href="{link}">Get</a></html>'
        )
        return site.serve(html, "text/html")

    watch(page("a"))
    assert watch(page("other")) == ([], [])
    (change,) = watch(page("a", price="6")).changes
    assert change["kind"] == "page"
    assert "\n-Tea costs 5\n+Tea costs 6\n" in change["diff"]
    assert watch(page("a", price="6", link="/v2")).changes[0]["diff"].endswith("/v2>")


def test_json_goes_by_its_value(watch, site):
    watch(site.serve('{"a": 1, "b": [2]}', "application/json"))
    assert watch(site.serve('{"b":[2],\n"a":1.0}', "application/json")) == ([], [])
    assert watch(site.serve('{"b":[2', "application/json")).unreadable
    assert watch(site.serve("<p>Sign in", "text/html")).unreadable
    (change,) = watch(site.serve('{"a": 3, "b": [2]}', "application/json")).changes
    assert change["kind"] == "data"
    assert '- "a": 1,\n+ "a": 3,' in change["diff"]


def test_text_goes_by_its_lines_in_the_declared_charset(watch, site):
    assert "+café" in watch(site.serve("café\r\n".encode("latin-1"), "text/plain; charset=latin-1")).changes[0]["diff"]
    assert watch(site.serve("café")) == ([], [])


def test_binary_goes_by_its_digest(watch, site):
    url = site.serve(b"\xff\xfe", "image/png")
    assert watch(url).changes[0]["bytes"] == 2
    assert watch(url).changes == []
    assert watch(site.serve(b"\xfe\xff", "image/png")).changes[0]["kind"] == "data"


def test_a_change_far_down_a_long_page_is_shown(watch, site):
    text = "".join(f"line {number}\n" for number in range(bounds.COMPARED_LINES))
    (first,) = watch(site.serve(text + "one")).changes
    assert len(first["diff"]) <= bounds.DIFF_CHARACTERS
    assert first["left_out"]["diff_lines"] > 0
    assert watch(site.serve(text + "two")).changes[0]["diff"].endswith("-one\n+two")
