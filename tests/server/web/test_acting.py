"""What the dashboard's forms do, with no JavaScript."""

import html
import re
from concurrent.futures import ThreadPoolExecutor

from support import ADD_FACT, PAGE, TOPIC, until

from mdauto.authoring.templates import catalogue


def form_in(page):
    """The address and the fields of a page's last form."""
    address, form = re.findall(r'(?s)method="post" action="(.*?)"(.*?)</form>', page)[-1]
    fields = re.findall(r'name="(\w+)" value="(.*?)"', form)
    fields += re.findall(r'(?s)<textarea[^>]* name="(\w+)"[^>]*>\n(.*?)</textarea>', form)
    return address, {name: html.unescape(value) for name, value in fields}


def test_a_form_that_is_sent_twice_is_one_action_and_none_loses_its_text(desk, site):
    desk.automation(run=ADD_FACT, approval="ask")
    admin = site.admin

    def twice(address):
        with ThreadPoolExecutor() as pool:
            answers = list(pool.map(lambda _: admin.submit(address, csrf=admin.csrf), range(2)))
        answers.append(admin.submit(address, csrf=admin.csrf))
        assert {(answer.status_code, answer.url.path) for answer in answers} == {(200, answers[0].url.path)}
        return answers[0].url.path

    run = twice("/automations/task/run")
    until(lambda: "Accept" in admin.controls(run))
    twice(f"{run}/accept")
    assert desk.text(PAGE).count("new ") == 1
    twice(f"{run}/undo")
    assert desk.text(PAGE) == TOPIC
    assert [each["status"] for each in desk.json("history")].count("skipped") == 0
    assert admin.submit("/automations/task/run").url.path != run  # from a page that was loaded again

    address, fields = form_in(admin.read("/automations/task/edit"))
    fields["text"] = "---\nrun: echo '</textarea>'\n---\n"
    admin.submit("/logout")
    ended = admin.post(address, data=fields)
    assert (ended.status_code, form_in(ended.text)[1]["text"]) == (401, fields["text"])
    admin.read(site.link)
    stale = admin.post(address, data=form_in(ended.text)[1])
    assert (stale.status_code, form_in(stale.text)[0]) == (403, address)
    foreign = admin.post(address, data=fields, headers={"Origin": "http://localhost:1"})
    assert (foreign.status_code, "<textarea" in foreign.text) == (403, False)
    admin.post(address, data=form_in(stale.text)[1]).raise_for_status()
    assert desk.text("automations/task.md") == fields["text"]


def test_what_is_created_or_saved_is_checked_as_for_an_approval(desk, site):
    member, address = site.visitor("team", "member"), "/new/templates/page-watch"
    assert "No agent is installed" in site.admin.read("/new")
    assert site.visitor("screen", "read-only").get("/new").status_code == 403
    for name in catalogue.names():
        assert "Create" in member.controls(f"/new/templates/{name}")

    question = next(each.name for each in catalogue.load("page-watch").questions if each.default is None)
    refused = member.submit(address, slug="watch", **{f"set_{question}": "not an address"})
    assert (refused.status_code, "not an address</textarea>" in refused.text) == (422, True)
    made = member.submit(address, slug="watch", schedule="weekly", **{f"set_{question}": "http://localhost/a\r\n"})
    assert "Created." in made.text
    assert {"author: team", "schedule: weekly"} < set(desk.text("automations/watch.md").splitlines())
    assert member.submit("/new/blank", slug="watch", command="true").status_code == 422  # it is taken
    assert "no channel" in member.submit("/new/templates/overdue-nudge", slug="nudge", set_channel="none").text

    address, fields = form_in(member.read("/automations/watch/edit"))
    refused = member.post(address, data=fields | {"text": "---\nauthor: team\nagents: [claud]\n---\nLook.\n"})
    assert (refused.status_code, "Line 3: agents: &#39;claud&#39; is not known" in refused.text) == (422, True)


def test_pages_say_and_offer_only_what_can_happen(desk, site):
    desk.automation("rule", body="", triggers=[{"event": "go"}], actions=[{"note": "Seen"}])
    desk.automation("off", run="true", schedule="daily", enabled=False)
    desk.automation("typo", agents=["claud"], schedule="daily")
    desk.automation(run=ADD_FACT, project="lab", schedule="daily", approval="ask", author="team")
    desk.automation("bad", run="exit 1", author="team")
    runs = [desk.run(exits=3)["run"], desk.run("bad", exits=1)["run"]]
    desk.auto("pause", "--project", "lab")
    admin = site.admin

    assert "It runs whenever one of its triggers fires." in admin.read("/automations/rule/approve")
    off = admin.read("/automations/off/approve")
    assert ("It runs only by hand" in off, "next on" in off) == (True, False)
    assert admin.controls("/automations/typo") == ["Pause…", "Edit"]
    assert "/typo/approve" not in admin.read("/inbox")
    assert not {"Resume", "Pause…"} & set(admin.controls("/automations/task"))
    assert "auto resume --project lab" in admin.read("/automations/task")
    assert "auto run bad" in admin.read("/")
    for visitor in (site.visitor("team", "member"), site.visitor("screen", "read-only")):
        for address in ("/", "/inbox", "/automations/task", "/automations/bad", *(f"/runs/{run}" for run in runs)):
            assert re.findall("(?:<code>|`)auto .{20}", visitor.read(address)) == [], address
