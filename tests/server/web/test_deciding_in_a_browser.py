"""Deciding in the inbox, in a real browser."""

from integrations.channels.mail_service import MailService
from integrations.channels.wiring import connect
from support import PAGE, TOPIC

THREE_PAGES = f"echo 'A rumour.' >> {PAGE}; echo One. > wiki/a.md; echo Two. > 'wiki/b ü%.md'"


def button(tab, name):
    return tab.get_by_role("button", name=name, exact=True)


def test_pages_are_chosen_and_edited_in_the_inbox_and_a_later_line_is_kept(desk, site, tab):
    desk.automation(run=THREE_PAGES, wiki_targets=["wiki/"], approval="ask")
    run = desk.run(exits=3)["run"]
    tab.set_viewport_size({"width": 360, "height": 640})
    tab.goto("/inbox")
    tab.get_by_label("wiki/a.md").uncheck()
    tab.get_by_label("Reason").fill("No rumours.")
    button(tab, "Edit…").click()
    assert tab.evaluate("document.documentElement.scrollWidth") == 360

    desk.put(PAGE, TOPIC.replace("fact 3\n", "fact three\n"))
    desk.commit()
    tab.get_by_label(PAGE).fill(f"{TOPIC}A fact.\n")
    tab.get_by_label("wiki/b ü%.md").fill(f"token ghp_{'a1' * 18}\n")
    button(tab, "Accept as edited").click()
    tab.get_by_text("Nothing was accepted.").wait_for()
    tab.get_by_label("wiki/b ü%.md").fill("Three.\n")
    button(tab, "Accept as edited").dblclick(delay=30)

    tab.get_by_text("Accepted in part.").wait_for()
    assert tab.url == f"{site.url}/inbox"
    assert desk.text(PAGE) == TOPIC.replace("fact 3\n", "fact three\n") + "A fact.\n"
    assert (desk.text("wiki/b ü%.md"), (desk.root / "wiki/a.md").exists()) == ("Three.\n", False)
    assert "Turned down: wiki/a.md." in site.admin.read(f"/runs/{run}")
    assert desk.json("show", run)["decision_reason"] == "No rumours."
    assert [line for line in tab.complaints if "422" not in line] == []


def test_choosing_no_page_accepts_none_and_a_rejection_stays_in_the_inbox(desk, site, tab):
    desk.automation(run=THREE_PAGES, wiki_targets=["wiki/"], approval="ask")
    run = desk.run(exits=3)["run"]
    tab.goto("/inbox")
    for box in tab.get_by_role("checkbox").all():
        box.uncheck()
    button(tab, "Accept").click()
    tab.get_by_text("No page is chosen.").wait_for()
    tab.get_by_role("link", name="Back to where you were").click()
    tab.get_by_label("Reason").fill("Not true.")
    tab.keyboard.press("Enter")
    button(tab, "Reject").dblclick(delay=30)
    tab.get_by_text("Rejected. No page changed.").wait_for()
    shown = desk.json("show", run)
    assert (tab.url, shown["decision"], shown["decision_reason"]) == (f"{site.url}/inbox", "rejected", "Not true.")


def test_a_held_mail_reply_is_shown_and_a_double_click_sends_it_once(desk, tmp_path, request):
    with MailService(tmp_path) as mail:
        desk.install("writer", 'echo "Thanks, <b>Friday</b> suits."')
        connect(desk, mail, agents={"writer": {"command": ["writer"]}})
        triggers, actions = [{"message": {"channel": "inbox"}}], [{"reply": {"agent": "Be kind."}}]
        desk.automation(body="", agents=["writer"], triggers=triggers, actions=actions)
        desk.auto("approve", "task", "--yes")
        desk.auto("tick")
        mail.arrive("When?", subject="A date")
        desk.auto("tick")
        tab = request.getfixturevalue("tab")  # only now, so that its server has the mailbox's password

        tab.goto("/inbox")
        assert tab.get_by_text("Thanks, <b>Friday</b> suits.").is_visible() and mail.sent() == []
        # Two clicks that the page cannot tell from single ones.
        button(tab, "Send").evaluate("send => { send.click(); setTimeout(() => send.click(), 20) }")
        tab.get_by_text("The actions were carried out.").wait_for()
        assert mail.sent() == [(mail.sender, "Thanks, <b>Friday</b> suits.")]
