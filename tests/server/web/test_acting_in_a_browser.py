"""Creating, running and pausing in a real browser, on a phone's screen."""

from support import ADD_FACT, PAGE, TOPIC


def button(tab, name):
    return tab.get_by_role("button", name=name, exact=True)


def test_an_automation_is_created_tried_run_once_and_paused_with_no_agent(desk, site, tab):
    tab.set_viewport_size({"width": 360, "height": 640})
    tab.get_by_role("link", name="New", exact=True).click()
    tab.get_by_role("link", name="Start from a blank form").click()
    tab.get_by_label("Name").fill("facts")
    tab.get_by_label("Command").fill(ADD_FACT)
    tab.get_by_label("Pages that it may change").fill(PAGE)
    tab.get_by_label("When should it run?").fill("whenever")
    button(tab, "Create").click()
    tab.get_by_text("Nothing was created.").wait_for()
    tab.get_by_label("When should it run?").fill("daily")
    button(tab, "Create").click()

    button(tab, "Dry run").click()
    tab.locator(".diff .added").wait_for()
    assert desk.text(PAGE) == TOPIC

    tab.goto("/automations/facts")
    # Two clicks that the page cannot tell from single ones.
    button(tab, "Run").evaluate("run => { run.click(); setTimeout(() => run.click(), 20) }")
    tab.locator(".diff .added").wait_for()
    assert [run["status"] for run in desk.json("history")] == ["promoted"]

    tab.goto("/automations/facts")
    tab.get_by_role("link", name="Pause…").click()
    tab.get_by_label("For how long?").fill("2")
    tab.get_by_label("Unit").select_option("weeks")
    tab.get_by_label("Why?").fill("On holiday")
    button(tab, "Pause").click()
    assert "The pause ends in 14 days." in tab.get_by_text("On holiday").inner_text()
    assert tab.evaluate("document.documentElement.scrollWidth") == 360

    box = button(tab, "Resume").bounding_box()  # the second half of a double click, which lands on the next page
    tab.mouse.move(box["x"] + 9, box["y"] + 9)
    tab.mouse.down(click_count=2)
    tab.mouse.up(click_count=2)
    assert not [address for address in tab.asked if address.endswith("/resume")]
    assert [line for line in tab.complaints if "422" not in line] == []
