import os
import subprocess
import sys
from pathlib import Path

import pytest

from mdauto.errors import AutoError
from mdauto.integrations import secrets


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "file_keyring.Working")
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "MAIL_KEY", "CHAT_KEY"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def test_a_secret_is_stored_listed_and_removed(home):
    secrets.put("MAIL_KEY", "pässword\ntwo lines")
    secrets.put("CHAT_KEY", "other")
    assert secrets.resolve(["MAIL_KEY", "CHAT_KEY"]) == {"MAIL_KEY": "pässword\ntwo lines", "CHAT_KEY": "other"}
    assert secrets.stored_names() == ["CHAT_KEY", "MAIL_KEY"]
    holders = [file.name for file in home.rglob("*") if file.is_file() and b"two lines" in file.read_bytes()]
    assert holders == ["keyring-mdauto-MAIL_KEY"]
    secrets.remove("MAIL_KEY")
    assert (secrets.stored_names(), secrets.source_of("MAIL_KEY")) == (["CHAT_KEY"], None)
    with pytest.raises(AutoError, match="has no secret MAIL_KEY"):
        secrets.remove("MAIL_KEY")


def test_the_environment_comes_first_and_needs_no_keyring(monkeypatch):
    secrets.put("MAIL_KEY", "stored")
    monkeypatch.setenv("MAIL_KEY", "")
    assert secrets.source_of("MAIL_KEY") == "keyring"
    monkeypatch.setenv("MAIL_KEY", "exported")
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "file_keyring.Locked")
    assert secrets.resolve(["MAIL_KEY"]) == {"MAIL_KEY": "exported"}
    assert secrets.source_of("MAIL_KEY") == "environment"


def test_a_missing_secret_names_both_sources():
    with pytest.raises(AutoError, match="MAIL_KEY is not set") as caught:
        secrets.resolve(["MAIL_KEY"])
    assert "`auto secret set MAIL_KEY`, or set the variable MAIL_KEY" in caught.value.fix


def test_a_name_whose_entry_was_deleted_elsewhere_can_be_removed(home):
    secrets.put("MAIL_KEY", "stored")
    (home / "keyring-mdauto-MAIL_KEY").unlink()
    secrets.remove("MAIL_KEY")
    assert secrets.stored_names() == []


def test_a_value_too_short_to_mask_is_refused(monkeypatch):
    monkeypatch.setenv("MAIL_KEY", " ab ")
    with pytest.raises(AutoError, match="too few to mask"):
        secrets.resolve(["MAIL_KEY"])


@pytest.mark.parametrize(("name", "value"), [("MAIL_KEY", "ab"), ("MAIL_KEY", "a\0bcd"), ("KEY=hunter2", "value")])
def test_what_could_not_be_used_is_not_stored(home, name, value):
    with pytest.raises(AutoError) as caught:
        secrets.put(name, value)
    assert "hunter2" not in str(caught.value)
    assert list(home.iterdir()) == []


@pytest.mark.parametrize(
    ("backend", "cause"),
    [
        ("keyring.backends.fail.Keyring", "none is running"),
        ("file_keyring.Locked", "Failed to unlock"),
        ("file_keyring.Crashing", "crashed"),
        ("file_keyring.Hanging", "no answer"),
        ("not_installed.Keyring", "not_installed"),
    ],
)
def test_an_unreachable_keyring_is_explained(monkeypatch, backend, cause):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", backend)
    if cause == "no answer":
        monkeypatch.setattr(secrets, "_SECONDS_TO_READ", 1)
    with pytest.raises(AutoError, match=f"keyring could not be reached.*{cause}.*Cron often has none") as caught:
        secrets.resolve(["MAIL_KEY"])
    assert "variable MAIL_KEY" in caught.value.fix


@pytest.mark.parametrize("backend", ["file_keyring.Locked", "keyring.backends.null.Keyring"])
def test_a_failed_put_lists_nothing_and_shows_no_value(monkeypatch, backend):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", backend)
    with pytest.raises(AutoError, match="could not be reached") as caught:
        secrets.put("MAIL_KEY", "hunter2")
    assert "hunter2" not in str(caught.value)
    assert secrets.stored_names() == []


def test_the_keyring_is_loaded_neither_in_the_runner_nor_from_its_folder(home):
    secrets.put("MAIL_KEY", "stored")
    (home / "keyring.py").write_text("raise SystemExit")
    code = "import sys, mdauto.integrations.secrets as s; print(s.source_of('MAIL_KEY'), 'keyring' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-P", "-c", code], cwd=home, text=True) == "keyring False\n"
