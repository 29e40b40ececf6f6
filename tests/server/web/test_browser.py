"""What only a real browser can show."""

from run.agents.fakes import Fake
from support import ADD_FACT, GATE, PAGE, TOPIC

SCRIPT = "<script>document.title = 'taken'</script>"


def press(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def test_a_person_logs_in_starts_a_run_and_accepts_its_held_diff(desk, site, tab):
    desk.automation(run=f"{GATE}; {ADD_FACT}; echo 'Added **one** fact.'", approval="ask", title="Fact finder")
    assert "token" not in tab.url
    tab.reload()
    tab.get_by_role("link", name="Fact finder").click()
    press(tab, "Run")
    tab.get_by_text("It is running.").wait_for()
    run = tab.url.rpartition("/")[2]
    desk.open_gate()

    assert tab.locator(".diff .added").inner_text() == f"+new {run}"  # the page has caught up by itself
    assert tab.locator(".prose strong").first.inner_text() == "one"
    assert desk.text(PAGE) == TOPIC
    press(tab, "Accept")

    tab.get_by_text("The changes have landed.").wait_for()
    assert desk.git("show", f"HEAD:{PAGE}") == desk.text(PAGE) == f"{TOPIC}new {run}\n"
    tab.get_by_role("link", name="Undo…").click()
    press(tab, "Undo")
    tab.get_by_text("Undone.").wait_for()
    assert desk.text(PAGE) == TOPIC
    assert tab.complaints == []


def test_steps_appear_while_an_agent_works_and_stop_ends_it(desk, site, tab):
    claude = Fake(desk, "claude-code")
    claude.will(f"{GATE}\n{claude.works('sleep 600')}")
    desk.automation()
    tab.goto("/automations/task")
    press(tab, "Run")
    tab.get_by_text("It is running.").wait_for()
    assert tab.locator(".steps li").count() == 0

    desk.open_gate()

    assert tab.locator(".steps li").inner_text() == "Write a.md"
    press(tab, "Stop")
    tab.get_by_text("failed: stopped").wait_for()
    assert tab.complaints == []


def test_hostile_text_and_attachments_stay_inert_and_fit_a_phone(desk, site, tab):
    tag = f"\"'><img src=/planted onerror=alert(1)>{SCRIPT}"
    links = f"[a](javascript:alert(1)) [b](/logout) ![c]({site.url}/planted) ![d](chart.svg)"
    desk.put("report.txt", f"{tag}\n\n{links} {'long' * 100}\n")
    desk.put("page.html", f"<title>calm</title>{SCRIPT}<img src=/planted>")
    desk.put("chart.svg", f'<svg xmlns="http://www.w3.org/2000/svg"><title>calm</title>{SCRIPT}</svg>')
    attach = "to=outputs/$AUTO_DATE/task; mkdir -p $to; cp page.html chart.svg $to"
    desk.automation(body=tag, run=f"{attach}; cat report.txt | tee -a {PAGE}", title=tag, approval="ask")
    run = desk.run(exits=3)["run"]
    tab.set_viewport_size({"width": 360, "height": 640})

    for address in ("/", "/inbox", f"/runs/{run}", *(f"/automations/task{end}" for end in ("", "/edit", "/approve"))):
        tab.goto(address)
        assert "onerror=alert(1)" in tab.locator("main").text_content(), address
        assert tab.locator("main script, [onerror], a[href^=javascript], a[href='/logout']").count() == 0, address
        assert tab.evaluate("document.documentElement.scrollWidth") == 360, address
    assert tab.complaints == []
    assert f"{site.url}/runs/{run}/files/chart.svg" in tab.asked
    assert not [address for address in tab.asked if "planted" in address]

    for name in ("page.html", "chart.svg"):
        tab.goto(f"/runs/{run}/files/{name}")
        assert (tab.title(), tab.evaluate("origin")) == ("calm", "null")


def test_the_first_key_press_offers_to_skip_the_header(tab):
    tab.keyboard.press("Tab")
    assert tab.locator(":focus").bounding_box()["y"] >= 0
    tab.keyboard.press("Enter")
    assert tab.evaluate("document.activeElement.id") == "main"
