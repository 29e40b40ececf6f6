"""`auto secret` and `sandbox: true`."""

from pathlib import Path

import pytest
from support import ADD_FACT, PAGE, TALLY, TOPIC

from mdauto.integrations.process import sandbox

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


def test_a_sandboxed_script_writes_only_in_its_checkout(desk):
    if problem := sandbox.problem():
        pytest.skip(problem)
    desk.automation(run=f'{TALLY}; {ADD_FACT}; : > "$TMPDIR/note"', sandbox=True)
    assert (desk.run()["changed"], desk.tally()) == ([PAGE], 0)


def test_a_missing_or_forbidden_sandbox_is_a_config_failure(desk):
    desk.automation(run=TALLY, sandbox=True)
    for name in ("bwrap", "sandbox-exec"):
        (desk.bin / name).unlink(missing_ok=True)
    done = desk.auto("validate", exits=2)
    assert "Install bubblewrap" in done.stdout + done.stderr
    assert desk.run(exits=1)["reason"] == "config"
    desk.install("bwrap", "echo 'bwrap: No permissions to create new namespace' >&2; exit 1")
    said = desk.auto("run", "task", exits=1).stdout
    assert "failed (config)" in said
    assert "needs user namespaces" in said
    assert desk.tally() == 0
