"""The digest's page in a real browser."""

import shutil

import pytest

from mdauto.tasks.digest import facts, layout

PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="8" height="8"><rect width="8" height="8"/></svg>'


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.mark.parametrize("scripts", [True, False])
def test_it_works_by_keyboard_at_phone_width(browser, site, scripts):
    items = [
        {"title": "Ferry", "category": "Harbour", "image": f"{site.url}/ferry.svg"},
        {"title": "Tides", "category": "Harbour", "image": f"{site.url}/gone.png", "summary": "x" * 300},
        {"title": "Market", "category": "Town"},
    ]
    html = layout.as_html(facts.checked({"items": items}, title="News", date="2026-03-02"))
    site.pages = {"/": ("text/html", html), "/ferry.svg": ("image/svg+xml", PICTURE)}
    page = browser.new_page(java_script_enabled=scripts, viewport={"width": 360, "height": 800})
    page.goto(site.url, wait_until="networkidle")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
        return page.locator("h3:visible").all_inner_texts()

    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert [asked.headers["Referer"] for asked in site.asked if asked.path == "/ferry.svg"] == [None]
    assert press("Tab", "ArrowRight") == ["Ferry", "Tides"]
    assert page.locator("#filter").is_visible() == scripts
    if scripts:
        assert press("Tab", *"TID") == ["Tides"]
        assert press("z") == [] and "Nothing here matches" in page.inner_text("main")
        press("Backspace")
    picture = page.locator(".picture:visible").first
    in_grid = picture.bounding_box()["width"]
    press("Tab", "ArrowRight")
    assert picture.bounding_box()["width"] < in_grid / 2
