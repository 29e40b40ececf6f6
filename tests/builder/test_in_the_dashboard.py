from server.web.conftest import chromium, site, tab  # noqa: F401


def test_a_sentence_in_the_text_box_becomes_an_unapproved_automation(desk, model, site, tab):  # noqa: F811
    asking = {"slug": "prices", "plan": "A script.", "questions": ["Which <b>shop</b>?"]}
    model.says(plan=[asking, asking | {"questions": []}])
    assert site.visitor("team", "member").submit("/builds", sentence="anything").status_code == 403
    refused = site.admin.submit("/builds", sentence="keep what I typed", agent="nobody")
    assert (refused.status_code, "keep what I typed" in refused.text) == (422, True)

    tab.get_by_role("link", name="New").click()
    tab.get_by_label("What should it do?").fill("Keep a page of prices")
    tab.get_by_role("button", name="Build").click()
    tab.get_by_label("Which <b>shop</b>?").fill("The corner shop")
    tab.get_by_role("button", name="Answer").click()
    tab.get_by_role("link", name="Approve…").click()

    assert "scripts/prices.sh" in tab.content()
    proof = tab.locator("section", has_text="How its build was tested").inner_text()
    assert (proof.count("Passed"), "model-judged" in proof, "sandboxed" in proof) == (11, True, True)
    assert "The corner shop" in model.prompt("draft")
    assert "unapproved" in [item["code"] for item in desk.json("inbox")]
    assert tab.complaints == []


def test_a_build_is_stopped_resumed_with_another_model_and_discarded(desk, model, site, tab):  # noqa: F811
    plan = model.replies["plan"][0]
    model.says(plan=[plan | {"hang": True}, {"code": "wrong"}])
    tab.goto("/new")
    tab.get_by_label("What should it do?").fill("Keep a page of prices")
    tab.get_by_role("button", name="Build").dblclick(delay=30)
    desk.await_gate()
    tab.get_by_role("button", name="Stop").click()
    tab.get_by_label("Model").fill("larger")
    assert [each["status"] for each in desk.json("build", "--list")] == ["stopped"]
    assert desk.json("inbox") == []

    tab.get_by_role("button", name="Resume").click()
    tab.get_by_text("did not end with the JSON").wait_for()
    assert ([each["model"] for each in desk.json("build", "--list")], model.calls()) == (["larger"], ["plan"] * 2)
    assert [item["code"] for item in desk.json("inbox")] == ["build-stalled"]

    tab.goto("/inbox")
    tab.get_by_role("link", name="Resume…").click()
    tab.get_by_role("button", name="Discard").click()
    tab.get_by_text("The build is discarded.").wait_for()
    assert desk.json("build", "--list") == desk.json("inbox") == tab.complaints == []
