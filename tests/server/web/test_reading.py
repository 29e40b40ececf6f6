"""The dashboard as a place to read: the reports, the wiki's pages, the history and the overview."""

import html
import re

import pytest
from support import ADD_FACT, PAGE

from mdauto.server.service import Caller, reports
from mdauto.server.web.pages import formatting, untrusted
from mdauto.workspace.record.receipt import Receipt, render_output


def main_of(page):
    return page.partition("<main")[2]


def link(page, words):
    return html.unescape(re.search(f'href="([^"]*)"[^>]*>{words}', main_of(page))[1])


def runs_in(page):
    return list(dict.fromkeys(re.findall(r'href="/runs/(\w+)"', main_of(page).split('id="history"')[-1])))


def past_run(desk, slug, started, report="", status="no-op", **fields):
    """Write a run's output, for the next commit. Its id is its time."""
    run = re.sub(r"\D", "", started)
    times = dict.fromkeys(("started", "finished"), f"{started}:00+00:00")
    receipt = Receipt(run=run, slug=slug, agent="script", status=status, attempts=1, **times, **fields)
    desk.put(f"outputs/{started[:10]}/{slug}/script-{run}.md", render_output(receipt, report))
    return run


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("[[Topic]] is **new**, as is [[Other]]", '">Topic</a> is <strong>new</strong>, as is [[Other]]</p>'),
        ('[[1, 2], ["*a*"]]', "<pre>[[1, 2], [&#34;*a*&#34;]]</pre>"),
        ("{name} and **{more}**\n{rest}", "<strong>{more}</strong>"),
        ("[[Topic#What's new?|there]]", 'href="/pages/wiki/a%20b.md#at-whatsnew"'),
        ("[there](Topic#whats-new)", 'href="/pages/wiki/a%20b.md#at-whatsnew"'),
        ("| a |\n|-|\n| [[Topic\\|there]] |", '">there</a></td>'),
        ("[[1]](https://example.invalid) `[[Topic]]`", '">[1]</a> <code>[[Topic]]</code>'),
        ("[see [[Topic]]](https://example.invalid)", '">see [[Topic]]</a>'),
        ("- [ ] a\n- [x] b\n- [y] c", '<li class="task">a</li>\n<li class="task done">b</li>\n<li>[y] c</li>'),
        ("| a | b |\n|:-:|--:|\n| 1 | 2 |", '<td class="to-center">1</td>\n<td class="to-right">2</td>'),
        ("\x1b[32mone\x1b[0m\r\n  two", "<p>one<br>\n&nbsp;&nbsp;two</p>"),
        ("disk  used\n/     40%", '<p class="in-columns">disk  used<br>\n/     40%</p>'),
        ("One.  Two.\nThree.  Four.", "<p>One."),
        ("- 3 كتب\n- three", '<ul dir="rtl">\n<li dir="rtl">3 كتب</li>\n<li dir="ltr">three</li>'),
        ("كتب \u2066C++\u2069 \u202eexe", "\u2066C++\u2069 \\u202eexe"),
    ],
)
def test_a_report_is_shown_as_it_was_written(text, shown):
    assert shown in untrusted.rendered(text, {}, lambda target, _: {"Topic": "wiki/a b.md"}.get(target))


def test_only_an_admin_is_advised_to_give_a_command():
    fix = "Read `auto show 1a. 2b`. Widen `wiki_targets` in a.md, or not.\n\nRun `git status`."
    assert formatting.advice(fix, Caller("owner", "admin")) == fix
    assert formatting.advice(fix, Caller("editor", "member")) == "Widen `wiki_targets` in a.md, or not."


def test_reports_and_history_are_paged_filtered_and_reached_by_date(desk, site):
    desk.settings(timezone="Asia/Tokyo")
    desk.automation("brief", run="true", title="Morning brief", author="editor")
    desk.automation("chatty", run="true")
    briefs = [past_run(desk, "brief", f"2026-03-{day:02}T22:00", f"Brief of day {day}.") for day in range(1, 21)]
    chatter = [past_run(desk, "chatty", f"2026-03-08T0{hour}:00", "Chatter.") for hour in range(1, 6)]
    past_run(desk, "chatty", "2026-03-21T01:00")
    failed = past_run(desk, "brief", "2026-03-22T01:00", "Half a brief.", "failed", reason="logic")
    blocked = past_run(desk, "brief", "2026-03-23T01:00", reason="blocked")
    desk.commit()

    first = site.admin.read("/reports")
    second = site.admin.read(link(first, "Older reports"))
    assert len(runs_in(first)) == reports.PAGE_SIZE and "Older reports" not in second
    assert runs_in(first) + runs_in(second) == sorted(briefs + chatter[-2:], reverse=True)
    assert ">Morning brief</a>" in first and "<p>Brief of day 20.</p>" in first and "Saturday, 21 March" in first
    assert runs_in(site.admin.read(link(first, "3 earlier runs that day"))) == chatter[2::-1]
    # The brief of the 3rd started on the 4th in Tokyo.
    assert runs_in(site.admin.read("/reports?date=2026-03-03&automation=&q=")) == briefs[1::-1]
    member = site.visitor("editor", "member")
    assert "chatty" not in member.read("/reports").lower() and not runs_in(member.read("/reports?automation=chatty"))

    for query, expected in {
        "status=failed": [failed],
        "status=blocked": [blocked],
        "status=no-op": briefs[::-1],
        "date=2026-03-03&status=&q=": briefs[1::-1],
        "date=0001-01-01": [],
        "date=9999-12-31&status=failed": [failed],
    }.items():
        assert runs_in(site.admin.read(f"/automations/brief?{query}")) == expected, query

    came_from = f"{site.url}/automations/brief?status=failed"
    refused = site.admin.get("/automations/brief?date=soon", headers={"Referer": came_from})
    assert (refused.status_code, "is not a date" in refused.text) == (400, True)
    assert link(refused.text, "Back to where you were") == "/automations/brief?status=failed"
    for referer in ("https://example.invalid/inbox", f"{site.url}//example.invalid", f"{site.url}/runs/0"):
        assert "Back to" not in site.admin.get("/runs/0", headers={"Referer": referer}).text


def test_each_role_reads_only_its_own_pages_and_no_private_text(desk, site):
    desk.put(".gitignore", "wiki/ignored.md\n")
    desk.put(".gitattributes", "wiki/sealed.md filter=crypt\n")
    for name in ("wiki/other.md", "wiki/sealed.md", "wiki/.trash/old.md", "wiki/keys.env", "beside.md", "wiki/in/a.md"):
        desk.put(name, "# Elsewhere\n")
    (desk.outside / "a.md").write_text("quokka\n")
    (desk.root / "wiki/linked.md").symlink_to(desk.outside / "a.md")
    links = "[[Topic]] [b](wiki/other.md) [[draft]] [[ignored]] [[sealed]] [[linked]] [[in/a]] [[beside]] [[keys.env]]"
    desk.automation(run=f"{ADD_FACT}; echo '{links}'", author="editor")
    desk.automation("foreign", run=ADD_FACT, title="Not yours")
    desk.automation("teller", run="cat wiki/draft.md", author="editor")
    run, foreign = desk.run()["run"], desk.run("foreign")["run"]
    desk.put("wiki/draft.md", "I will hand the quokka my notice on Friday\n")
    desk.put("wiki/ignored.md", "quokka\n")
    desk.put(PAGE, f"{desk.text(PAGE)}An unsaved quokka\n")
    private = desk.run("teller")["run"]
    (desk.root / "wiki/in").rename(desk.outside / "moved")
    (desk.root / "wiki/in").symlink_to(desk.outside)
    member, reader = site.visitor("editor", "member"), site.visitor("screen", "read-only")

    names = ["topic.md", "other.md", "draft.md", "ignored.md", "sealed.md", "linked.md", "in/a.md", "keys.env"]
    names += [".trash/old.md", "..%2fbeside.md", "..%2f.git%2fconfig", "%00.md", ""]
    for visitor, allowed in ((site.admin, names[:5]), (reader, [*names[:2], "in/a.md"]), (member, names[:1])):
        assert re.findall('href="/pages/wiki/(.*?)" rel', visitor.read(f"/runs/{run}")) == allowed
        answers = {name: visitor.get(f"/pages/wiki/{name}?view=blame") for name in names}
        assert [name for name, answer in answers.items() if answer.status_code != 404] == allowed
        assert visitor.get("/pages/beside.md").status_code == 404
        elsewhere = ("/reports", f"/runs/{private}", "/automations/teller", f"/v1/runs/{private}", "/v1/runs")
        told = ["quokka" in text for text in (answers["topic.md"].text, *map(visitor.read, elsewhere))]
        assert told == [visitor is site.admin] * 6

    assert runs_in(site.admin.read(f"/pages/{PAGE}?view=blame")) == [run, foreign]
    for address in (f"/pages/{PAGE}", f"/pages/{PAGE}?view=blame"):
        page = member.read(address)
        assert runs_in(page) == [run] and "Another automation" in page and "Not yours" not in page


def test_the_overview_keeps_broken_contracts_and_every_error_in_sight(desk, site):
    for name, header in {
        "a": "shedule: daily\ntags: News",
        "b": "schedule: [\ntags: [news]",
        "c": "tags: [news",
        "d": "shedule: daily\ntags: [sport]",
    }.items():
        desk.put(f"automations/{name}.md", f"---\ntitle: Title {name}\n{header}\nrun: 'true'\n---\n")
    desk.automation("e", run="exit 1", title="Title e", schedule="monthly", author="editor")
    desk.run("e", exits=1)

    page = site.admin.read("/")
    in_sight = page.partition("<details")[0]
    assert re.findall("badge (error|warning)", in_sight) == ["error"] * 5
    assert re.findall(r'class="name"[^>]*>(.*?)<', in_sight) == [f"Title {name}" for name in "abcde"]
    assert re.findall('scope="row">.*?>Title (.)', site.admin.read("/?tag=news")) == ["a", "b", "c"]
    assert "<code>auto " in page
    for visitor in (site.visitor("editor", "member"), site.visitor("screen", "read-only")):
        assert "<code>auto " not in "".join(map(visitor.read, ("/", "/automations/e", "/inbox")))


def test_only_an_admin_sees_a_draft_in_a_held_refused_or_dry_diff(desk, site):
    desk.automation("asking", run=ADD_FACT, approval="ask")
    desk.automation("straying", run=f"{ADD_FACT}; echo new > wiki/new.md", wiki_targets=["wiki/new.md"])
    desk.put(PAGE, f"{desk.text(PAGE)}An unsaved quokka\n")
    runs = [desk.run(*args, exits=None)["run"] for args in (["asking"], ["asking", "--dry-run"], ["straying"])]
    reader = site.visitor("screen", "read-only")
    addresses = ["/inbox", *(f"{start}/runs/{run}" for run in runs for start in ("", "/v1"))]
    assert [each for each in addresses if "quokka" not in site.admin.read(each)] == []
    assert [each for each in addresses if "quokka" in reader.read(each)] == []
    desk.auto("accept", runs[0])
    assert "quokka" not in reader.read(f"/v1/runs/{runs[0]}")
