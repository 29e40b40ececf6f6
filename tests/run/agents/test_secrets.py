"""`auto secret`."""

from pathlib import Path

from support import PAGE, TOPIC

KEYRING = {
    "PYTHON_KEYRING_BACKEND": "file_keyring.Working",
    "PYTHONPATH": str(Path(__file__).parents[2] / "integrations/process"),
}


def test_a_stored_secret_reaches_the_run_masked_until_it_is_removed(desk):
    desk.automation(run='echo "Got $TOKEN" | tee "$OUTSIDE/seen"', secrets=["TOKEN"])
    desk.auto("secret", "set", "TOKEN", stdin="made-up\n", env=KEYRING)
    assert desk.json("secret", "list", env=KEYRING) == [{"name": "TOKEN", "source": "keyring", "used_by": ["task"]}]
    assert (desk.run(env=KEYRING)["summary"], (desk.outside / "seen").read_text()) == ("Got ***", "Got made-up\n")
    desk.auto("secret", "rm", "TOKEN", env=KEYRING)
    assert "`auto secret set TOKEN`" in desk.auto("run", "task", env=KEYRING, exits=1).stdout


def test_with_no_keyring_it_says_so_and_the_environment_serves(desk):
    desk.automation(run=f'echo "$TOKEN" >> {PAGE}', secrets=["TOKEN"])
    said = desk.auto("run", "task", exits=1).stdout
    assert "Cron often has none" in said
    assert "Set the variable TOKEN" in said
    leaked = desk.run(env={"TOKEN": "made-up"}, exits=1)
    assert ("the secret TOKEN" in leaked["summary"], desk.text(PAGE)) == (True, TOPIC)
