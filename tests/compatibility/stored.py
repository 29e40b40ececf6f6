"""A workspace as text that can be committed: git's history as a stream, the database as SQL, and the local files."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

FOLDER = Path(__file__).with_name("stored")
_LOCAL_FILES = ("journal/*.json", "sources/**/*")


def versions():
    return sorted(each.name for each in FOLDER.iterdir() if each.is_dir())


def save(desk, version, facts):
    folder, local = FOLDER / version, desk.top / ".git/auto"
    folder.mkdir(parents=True)
    (folder / "history.export").write_text(desk.git("fast-export", "main"))
    with closing(sqlite3.connect(local / "local.db")) as database:
        pragma = f"PRAGMA user_version = {database.execute('PRAGMA user_version').fetchone()[0]};"
        (folder / "local.sql").write_text("\n".join([pragma, *database.iterdump(), ""]))
    for file in (file for pattern in _LOCAL_FILES for file in local.glob(pattern) if file.is_file()):
        copy = folder / "local" / file.relative_to(local)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    (folder / "facts.json").write_text(json.dumps(facts, indent=1) + "\n")


def restore(desk, version):
    """Into a desk with no commit. Returns what was true of the workspace when it was saved."""
    folder, local = FOLDER / version, desk.top / ".git/auto"
    stream = (folder / "history.export").read_bytes()
    subprocess.run(["git", "fast-import", "--quiet"], input=stream, cwd=desk.top, env=desk.env, check=True)
    desk.git("reset", "--quiet", "--hard")
    shutil.copytree(folder / "local", local)
    with closing(sqlite3.connect(local / "local.db")) as database:
        database.executescript((folder / "local.sql").read_text())
    return json.loads((folder / "facts.json").read_text())
