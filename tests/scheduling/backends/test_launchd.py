import plistlib
from pathlib import Path


def test_the_agent_is_loaded_once_and_spares_detached_runs(awkward):
    done = awkward.json("schedule", "install", "launchd")
    awkward.auto("schedule", "install", "launchd")
    job = plistlib.loads((awkward.outside / "loaded").read_bytes())
    assert Path(done["where"]) == awkward.home / f"Library/LaunchAgents/{job['Label']}.plist"
    assert (job["AbandonProcessGroup"], job["StartInterval"]) == (True, 60)
    assert job["MaterializeDatalessFiles"] is True
    assert job["ProgramArguments"] == ["/bin/sh", f"{awkward.top}/.git/auto/schedulers/tick-launchd.sh"]
    assert (awkward.outside / "calls").read_text().count("launchctl bootstrap gui/") == 1
    awkward.auto("schedule", "uninstall", "launchd")
    assert not Path(done["where"]).exists() and not (awkward.outside / "loaded").exists()


def test_a_damaged_or_unloaded_agent_is_broken_but_an_added_key_is_not(desk, findings):
    plist = Path(desk.json("schedule", "install", "launchd")["where"])
    plist.write_bytes(plistlib.dumps(plistlib.loads(plist.read_bytes()) | {"Nice": 5}))
    assert findings() == []
    plist.write_bytes(plist.read_bytes()[:-30])
    assert "was changed" in findings()[0][1]
    desk.auto("schedule", "install")
    assert findings() == []
    (desk.outside / "loaded").unlink()
    assert "not loaded" in findings()[0][1]


def test_a_refused_agent_leaves_nothing_and_the_earlier_scheduler_stays(desk):
    desk.auto("schedule", "install", "cron")
    desk.install("launchctl", 'echo "Bootstrap failed: 125" >&2; exit 125')
    assert "Bootstrap failed" in desk.auto("schedule", "install", "launchd", exits=2).stderr
    assert list(desk.home.rglob("*.plist")) == []
    assert [each["name"] for each in desk.json("schedule", "status")] == ["cron"]


def test_a_protected_folder_is_warned_of(desk):
    assert desk.json("schedule", "install", "launchd", "--print")["notes"] == []
    (desk.home / "Documents").mkdir()
    desk.top = desk.root = desk.top.rename(desk.home / "Documents/notes")
    [note] = desk.json("schedule", "install", "launchd", "--print")["notes"]
    assert "Documents" in note and "Full Disk Access" in note
