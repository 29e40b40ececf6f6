"""The project's top level is a working workspace, which holds a copy of each starter file."""

from pathlib import Path

import pytest
import yaml

PROJECT = Path(__file__).parents[3]
STARTER = PROJECT / "src/mdauto/authoring/starter"
COPIED = sorted(str(file.relative_to(STARTER)) for file in STARTER.glob("*/*") if file.is_file())


@pytest.mark.parametrize("path", COPIED)
def test_it_has_the_starter_file(path):
    assert (PROJECT / path).read_bytes() == (STARTER / path).read_bytes(), "Make the same change in both copies."


def test_each_of_its_contracts_is_a_starter():
    assert {f"automations/{file.name}" for file in PROJECT.glob("automations/*.md")} <= set(COPIED)


def test_its_guide_is_the_starters_below_a_pointer_for_contributors():
    guide = (STARTER / "AGENTS.md").read_text()
    pointer, found, rest = (PROJECT / "AGENTS.md").read_text().partition(guide)
    assert (found, rest) == (guide, ""), "Make the same change in both copies."
    assert "(CONTRIBUTING.md)" in pointer


def test_the_pointer_reaches_no_other_workspace(desk):
    desk.auto("init")
    assert "<!-- auto:guide -->" in desk.text("AGENTS.md") and "CONTRIBUTING" not in desk.text("AGENTS.md")


def test_init_and_index_keep_the_pointer(desk):
    guide = (PROJECT / "AGENTS.md").read_text()
    desk.put("AGENTS.md", guide)
    assert "automations/README.md" not in desk.json("init")["added"]
    desk.automation(run="true")
    desk.auto("index")
    assert "[task]" in desk.text("AGENTS.md")
    assert desk.text("AGENTS.md").startswith(guide.partition("<!-- auto:automations -->")[0])


def test_the_example_script_works_with_the_keys_that_it_names(desk):
    script = (PROJECT / "scripts/open_tasks.py").read_text()
    desk.put("scripts/open_tasks.py", script)
    desk.put("wiki/trip.md", "- [x] Book the ferry\r\n- [ ] Pack\r\n")
    desk.automation(**yaml.safe_load(script.split('"""')[1].partition("keys:")[2]))
    assert desk.run()["metrics"] == {"open": 1}
    assert desk.text("wiki/open-tasks.md").endswith("\n- Pack (in [[wiki/trip]])\n")
    assert desk.run()["status"] == "no-op"
    desk.put("wiki/open-tasks.md", "Mine.\n")
    assert "not this script's page" in desk.run(exits=1)["summary"]
