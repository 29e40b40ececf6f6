FETCH = """"$AUTO_PYTHON" -IS -c '
import os, urllib.request
print(urllib.request.urlopen(os.environ["FEED"], timeout=20).read().decode())'
"""
STOP = [{"code": "wrong"}]  # stalls the build after its first trial, which is all that these tests need


def test_a_draft_cannot_write_outside_read_private_files_or_set_anything_off(desk, model):
    (desk.home / ".netrc").write_text("private words")
    desk.put(".gitignore", ".env\n")
    desk.put(".env", "private words")
    desk.settings(**model.settings, after_wiki_change=[f": > '{desk.outside}/hook'"])
    places = [desk.outside / "escaped", desk.root / "escaped", desk.home / "escaped"]
    prying = "".join(f"echo x > '{place}'\n" for place in places)
    prying += f'cat "$HOME/.netrc" \'{desk.root}/.env\' .env\necho "key $(echo $SHOP_KEY | cut -c1-6)"\n'
    model.says(draft=[model.draft(prying + model.script, keys="secrets: [SHOP_KEY]\n")], quiet_day=STOP)
    [trial] = desk.json("build", "keep prices", exits=75, env={"SHOP_KEY": "the-real-value"})["trials"]
    assert trial["results"] == ["promoted"] and "key dummy-" in trial["report"] and "private" not in trial["report"]
    assert not any(place.exists() for place in (*places, desk.outside / "hook"))
    assert desk.uncommitted() == [] and not list(desk.home.rglob("trial-*"))


def test_a_draft_reaches_a_server_only_with_consent(desk, model, server):
    model.says(draft=[model.draft(FETCH, keys=f"env: {{FEED: '{server.url}'}}\n")], quiet_day=STOP)
    model.says(fix=[{"sample": {"FEED": "sampled 1"}}])
    waiting = desk.json("build", "keep prices", exits=3)
    assert (waiting["consent"], waiting["trials"]) == ("network", []) and server.url in waiting["message"]

    offline = desk.json("build", "--resume", "--no-network", exits=75)
    assert "URLError" in offline["mended"][0][0] and "sampled 1" in offline["trials"][0]["report"]
    assert server.hits == 0

    [live] = desk.json("build", "keep prices", "--allow-network", exits=75)["trials"]
    assert "live 9" in live["report"] and live["network"] and server.hits == 1


def test_without_a_sandbox_nothing_runs_until_the_person_agrees(desk, model):
    desk.remove_sandboxes()
    desk.settings(agents={"scripted": model.settings["agents"]["scripted"] | {"sandbox": False}})
    model.says(draft=[model.draft(f"echo ran >> '{desk.outside}/tally'\n{model.script}")], quiet_day=STOP)
    assert "--allow-unsandboxed" in desk.auto("build", "keep prices", exits=3).stdout and desk.tally() == 0
    [trial] = desk.json("build", "--resume", "--allow-unsandboxed", exits=75)["trials"]
    assert (trial["sandboxed"], desk.tally()) == (False, 1)
