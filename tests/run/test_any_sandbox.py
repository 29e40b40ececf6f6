"""What every mechanism must do, on the one that this system has. On a Mac this is the test of Seatbelt."""

from support import PAGE, TOPIC


def test_a_script_has_temporary_files_and_cannot_write_in_the_home(desk):
    script = f"""echo x > "$HOME/stray"; set -e; file=$(mktemp); folder=$(mktemp -d)
cat > "$file" << END
kept
END
mv "$file" "$folder/moved"; cat "$folder/moved" >> {PAGE}"""
    desk.automation(run=script)
    assert desk.run()["sandbox"] != "none"
    assert (desk.text(PAGE), (desk.home / "stray").exists()) == (f"{TOPIC}kept\n", False)
