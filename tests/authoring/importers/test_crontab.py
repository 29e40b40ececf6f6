import subprocess

import pytest

CRONTAB = """# m h  dom mon dow   command
0 4 * * * cd /srv && /usr/bin/python3 rotate.py
MAILTO=ops@example.org
LEVEL = "very brief"
CRON_TZ=Europe/Lisbon

# Copy the photos
# to the second disk
@daily rsync -a a b
#5 5 * * * retired
@reboot warm-cache
61 * * * * never
what is this
"""


def shell(command, **env):
    return subprocess.run(["/bin/sh", "-c", command], env={"PATH": "/usr/bin:/bin", **env}, capture_output=True).stdout


def test_variables_and_comments_apply_to_what_follows(bring):
    rotate, photos, warm, never, junk = bring("saved.txt", CRONTAB)
    assert (rotate[1].title, rotate[1].timezone, rotate[1].env) == ("rotate", None, {})
    assert (photos[1].title, photos[1].schedule) == ("Copy the photos", ("daily at 0:00",))
    assert (photos[1].timezone, photos[1].env) == ("Europe/Lisbon", {"LEVEL": "very brief"})
    assert any("MAILTO" in note for note in photos[0].notes)
    assert (warm[1].slug, warm[1].schedule) == ("warm-cache", ("on-demand",))
    assert any("'61' is not a possible minute" in note for note in never[0].notes)
    assert (junk[0].status, junk[0].name[:7]) == ("failed", "line 13")


@pytest.mark.parametrize(
    ("lines", "printed"),
    [
        (r"@daily echo 100\%", b"100%\n"),
        (r"@daily cat # a remark%it's%50\% done", b"it's\n50% done\n"),
        ("SHELL=/bin/bash\n@daily echo {1..3}", b"1 2 3\n"),
    ],
)
def test_the_command_does_what_it_did_under_cron(bring, lines, printed):
    [(_, contract)] = bring("crontab", lines)
    assert shell(contract.run) == printed


def test_a_system_crontab_names_a_user(bring):
    [(result, contract)] = bring("cron.d/tidy", "0 3 * * * backup tidy --all\n")
    assert contract.run == "tidy --all"
    assert "It ran as backup, and now runs as you." in result.notes


def test_one_line_under_two_settings_is_two_jobs(bring):
    found = bring("crontab", "SITE=a\n@daily fetch\nSITE=b\n@daily fetch\n")
    assert [(contract.slug, contract.env["SITE"]) for _, contract in found] == [("fetch", "a"), ("fetch-2", "b")]


def test_secret_variables_are_only_named(bring):
    lines = "API_TOKEN=plum\nDB=postgres://me:pear@db/x\nSSH_KEY=/home/me/id\nKEYBOARD=us\n@daily sync\n"
    [(result, contract)] = bring("crontab", lines)
    assert (contract.secrets, contract.env) == (("API_TOKEN", "DB"), {"SSH_KEY": "/home/me/id", "KEYBOARD": "us"})
    assert "plum" not in str(result)
    assert "pear" not in str(result)
    assert any("auto secret set DB" in note for note in result.notes)


@pytest.mark.parametrize(
    "command",
    [
        "echo 'Authorization: Bearer quince77' done",
        'echo "https://me:quince77@example.org/"',
        "PGPASSWORD=quince77 printenv PGPASSWORD",
        "PGPASSWORD='quince77' printenv PGPASSWORD",
        "echo mysqldump -uroot -pquince77 shop",
        "echo curl -u me:quince77 'https://example.org/?a=1&token=quince77&b=2'",
        "echo --password quince77",
    ],
)
def test_a_secret_in_a_command_becomes_a_variable(bring, command):
    [(result, contract)] = bring("crontab", f"@daily {command}\n")
    [name] = contract.secrets
    assert "quince77" not in str(result)
    assert shell(contract.run, **{name: "quince77"}) == shell(command)
