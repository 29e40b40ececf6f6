"""The pages and their forms, with no JavaScript."""

import html
import re

from scheduling.clockwork import loopback
from support import ADD_FACT, PAGE, TOPIC, until

CONTRACT = "automations/task.md"


def digest_in(page):
    return re.search('name="digest" value="(.*?)"', page)[1]


def listed(page):
    return re.findall(r'<th scope="row"><a class="name" href="/automations/(.*?)"', page)


def test_the_overview_filters_and_survives_broken_files(desk, site):
    desk.automation("bad", run="exit 1", tags=["news"])
    desk.automation("good", run="true", tags=["news"], project="lab")
    desk.put("automations/torn.md", "no frontmatter")
    desk.run("bad", exits=1)

    page = site.admin.read("/")
    assert page.index("Its last run failed") < page.index("<table")
    assert 'aria-label="Recent runs: 1 failed"' in page
    for query, slugs in {
        "": ["bad", "good", "torn"],
        "tag=news": ["bad", "good"],
        "tag=news&project=lab&status=": ["good"],
        "status=failing": ["bad"],
        "status=invalid": ["torn"],
        "tag=other": [],
    }.items():
        assert listed(site.admin.read(f"/?{query}")) == slugs
    assert site.admin.controls("/automations/torn") == ["Edit"]
    desk.put("auto.yaml", "timezone: [")
    assert "auto.yaml" in site.admin.read("/")


def test_each_role_sees_only_its_own_buttons_and_automations(desk, site):
    desk.automation(run=ADD_FACT, approval="ask", author="editor")
    desk.automation("private", run="exit 1")
    run, hidden = desk.run(exits=3)["run"], desk.run("private", exits=1)["run"]
    member, reader = site.visitor("editor", "member"), site.visitor("screen", "read-only")

    for visitor, on_automation, on_run in (
        (site.admin, ["Run", "Dry run", "Test", "Approve…", "Pause…", "Edit"], ["Accept", "Edit…", "Reject"]),
        (member, ["Pause…", "Edit"], ["Reject"]),
        (reader, [], []),
    ):
        assert visitor.controls("/automations/task") == on_automation
        assert visitor.controls(f"/runs/{run}") == visitor.controls("/inbox") == on_run
    assert "private" not in member.read("/") + member.read("/inbox")
    assert {member.get(address).status_code for address in ("/automations/private", f"/runs/{hidden}")} == {404}
    assert member.submit(f"/runs/{run}/accept").status_code == 403
    assert reader.submit("/automations/task/edit", digest="any", text="x").status_code == 403
    assert site.admin.post(f"/runs/{run}/accept").status_code == 403  # it lacks the CSRF token
    assert 'role="status">Un' not in member.read(f"/runs/{run}?done=undone")
    assert 'role="status">Rejected.' in member.submit(f"/runs/{run}/reject").text
    assert 'role="status">Rejected' not in member.read(f"/runs/{run}")
    assert desk.text(PAGE) == TOPIC
    assert reader.submit("/logout").status_code == 401


def test_an_edit_is_checked_and_what_was_typed_is_kept(desk, site):
    desk.automation(run="true")
    address, before = "/automations/task/edit", desk.text(CONTRACT)
    digest = digest_in(site.admin.read(address))

    refused = site.admin.submit(address, digest=digest, text="---\r\nshedule: daily\r\n---\r\n</textarea>")
    assert (refused.status_code, desk.text(CONTRACT)) == (422, before)
    assert "Line 2" in refused.text and "shedule: daily\n---\n&lt;/textarea&gt;</textarea>" in refused.text

    desk.put(CONTRACT, f"{before}Typed elsewhere.\n")
    mine = "---\r\nrun: echo mine  # why\r\n---\r\n"
    clash = site.admin.submit(address, digest=digest, text=mine)
    assert clash.status_code == 409 and "Typed elsewhere." in clash.text and "echo mine" in clash.text

    assert "Saved." in site.admin.submit(address, digest=digest_in(clash.text), text=mine).text
    assert desk.text(CONTRACT) == mine.replace("\r", "")


def test_approving_shows_what_changed_and_covers_only_that(desk, site):
    address = "/automations/task/approve"
    desk.automation(run="echo first", schedule="monthly")
    assert site.admin.controls("/inbox") == ["Approve…"]
    shown = digest_in(site.admin.read(address))
    assert "Approved," in site.admin.submit(address, digest=shown).text

    desk.automation(run="exit 1", schedule="monthly")
    page = site.admin.read(address)
    assert '<span class="added"><i>+</i>run: exit 1' in page
    assert site.admin.submit(address, digest=shown).status_code == 409
    assert "It is not approved" in site.admin.submit(address, digest=digest_in(page)).text


def test_an_automation_is_described_tested_and_paused(desk, site):
    desk.automation(run="true", timeout="90s")
    started = site.admin.submit("/automations/task/run", test="yes").url
    until(lambda: "No durable wiki update" in site.admin.read(started))

    page = site.admin.submit("/automations/task/pause").text

    assert f"Only <code>{PAGE}</code>." in page and "At most 1m 30s a run." in page
    assert re.search(r'<details>\s*<summary class="soft">1 run with nothing to change', page) and "Test run." in page
    assert "It is paused." in page
    assert "It is paused." not in site.admin.submit("/automations/task/resume").text


def test_only_a_runs_own_files_are_served(desk, site):
    desk.automation(run="to=outputs/$AUTO_DATE/task; mkdir -p $to/in; echo x > $to/in/a.xhtml")
    receipt = desk.run()
    files = f"/runs/{receipt['run']}/files"
    desk.put(receipt["output"].replace("script.md", "stray.txt"), "not the run's")

    served = site.admin.get(f"{files}/in/a.xhtml")

    assert (served.text, served.headers["content-type"]) == ("x\n", "application/octet-stream")
    assert served.headers["content-security-policy"].startswith("sandbox;")
    assert served.headers["x-content-type-options"] == "nosniff"
    for name in ("stray.txt", f"..%2f..%2f..%2f{PAGE}", str(desk.root / PAGE), "in", "%00", ""):
        assert site.admin.get(f"{files}/{name}").status_code == 404, name


def test_compared_agents_stand_side_by_side(desk, site):
    commands = {name: {"command": ["sh", "-c", f"echo {name} >> {PAGE}; echo Says {name}."]} for name in ("aa", "bb")}
    desk.settings(agents=commands)
    desk.automation(agents=list(commands))
    address = f"/runs/{desk.json('compare', 'task', exits=None)[1]['run']}"

    assert re.findall(r"<p>Says (\w+)", site.admin.read(address)) == ["aa", "bb"]
    assert site.admin.controls(address) == ["Accept", "Edit…", "Reject"] * 2


def test_the_inbox_shows_a_held_message_exactly_and_clears_as_it_is_worked(desk, site):
    desk.git("config", "auto.trust", "committed")
    desk.automation("broken", run="exit 1")
    rule = {"body": "", "triggers": [{"event": "go"}], "wiki_targets": [], "pass": True}
    with loopback() as phone:
        message = {"notify": {"message": "Dear <all>,\n  *{{what}}*", "to": [f"json://{phone.address}/"]}}
        desk.automation("tell", actions=[{"note": "Seen {{what}}"}, message], approval="ask", **rule)
        desk.automation("relay", actions=[{"run": "broken"}], **rule)
        desk.auto("emit", "go", "what=it")
        desk.auto("tick")
        until(lambda: len(site.admin.controls("/inbox")) == 5)
        assert site.admin.controls("/inbox") == ["Send", "Do not send", "Dismiss", "Retry", "Drop"]
        page = site.admin.read("/inbox")
        assert f"<pre>{html.escape('Dear <all>,')}\n  *it*</pre>" in page and "Seen it" in page
        assert not phone.got

        for address in re.findall(r'action="(/inbox/\S+/(?:accept|dismiss|drop))"', page):
            site.admin.submit(address).raise_for_status()

        assert len(phone.got) == 1
    assert site.admin.controls("/inbox") == []


def test_a_run_page_shows_what_was_superseded_or_blocked_also_without_its_contract(desk, site):
    desk.automation(run=f"echo same >> {PAGE}", approval="ask")
    desk.automation("stray", run="echo x > stray.md")
    earlier, later, blocked = desk.run(exits=3)["run"], desk.run(exits=3)["run"], desk.run("stray")["run"]
    assert "stray.md was refused" in site.admin.read("/")
    assert "No durable" not in site.admin.read(f"/runs/{blocked}")
    desk.git("rm", "--quiet", CONTRACT)
    desk.commit()
    for run, other, controls in ((earlier, later, []), (later, earlier, ["Accept", "Edit…", "Reject"])):
        assert f'href="/runs/{other}"' in site.admin.read(f"/runs/{run}")
        assert site.admin.controls(f"/runs/{run}") == controls
    assert f"/runs/{later}/accept" in site.admin.read("/inbox")
    assert f"superseded by {later}" in desk.auto("show", earlier).stdout


def test_the_diff_marks_claims_and_only_an_admin_sees_passages(desk, site):
    desk.put("raw/bridge.md", "<b>Opened</b> in 1931.\n")
    desk.automation(run=f"echo '1931 48,000' >> {PAGE}", sources=["raw/"], promote={"evidence": "require"})
    run = desk.run(exits=3)["run"]
    mark, passage = "No source found for <b>48,000</b>", "raw/bridge.md: <q>&lt;b&gt;Opened&lt;/b&gt; in 1931.</q>"
    inbox, for_reader = site.admin.read("/inbox"), site.visitor("screen", "read-only").read(f"/runs/{run}")
    assert (mark in inbox, passage in inbox) == (True, True)
    assert (mark in for_reader, "Opened" in for_reader) == (True, False)
