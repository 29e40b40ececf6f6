"""The `.git` that a run sees: it can read the whole history, and whatever it does there is thrown away."""

import os
import shutil
from pathlib import Path

from mdauto import files
from mdauto.workspace.git.command import Call
from mdauto.workspace.git.repository import Repository

_CONFIG = """[core]
\trepositoryformatversion = 1
\tbare = false
\tsparseCheckout = true
\tsparseCheckoutCone = true
{autocrlf}[extensions]
\tobjectFormat = {object_format}
[index]
\tsparse = true
[gc]
\tauto = 0
[maintenance]
\tauto = false
"""
_HARMLESS = r"user\.(name|email)|core\.(autocrlf|eol|quotepath|ignorecase)|init\.defaultbranch|i18n\.[a-z]+"
_ALTERNATES = "objects/info/alternates"


def list_refs(repo: Repository) -> Call:
    kinds = ("refs/heads", "refs/tags", "refs/remotes")
    return repo.git.start("for-each-ref", "--format=%(objectname) %(refname)", *kinds)


def build(
    repo: Repository, tree: Path, ours: Path, commit: str | None, branch: str | None, refs: bytes, autocrlf: str
) -> None:
    """Make the `.git` that a run sees in a checkout."""
    git_dir = tree / ".git"
    contents = {
        "HEAD": os.fsencode(f"ref: {branch}\n" if branch else f"{commit}\n"),
        "config": _CONFIG.format(
            object_format=repo.object_format, autocrlf=f"\tautocrlf = {autocrlf}\n" if autocrlf.isalnum() else ""
        ).encode(),
        _ALTERNATES: bytes(repo.common_dir / "objects") + b"\n",
        "packed-refs": refs,
        "info/exclude": (files.read(repo.common_dir / "info/exclude") or b"") + b"\n.auto/\n",
        "info/sparse-checkout": files.read(ours / "info/sparse-checkout"),
        "shallow": files.read(repo.common_dir / "shallow"),
    }
    if branch and commit:
        contents[branch] = f"{commit}\n".encode()
    (git_dir / "refs").mkdir(parents=True)
    for name, content in contents.items():
        if content is not None:
            (git_dir / name).parent.mkdir(parents=True, exist_ok=True)
            (git_dir / name).write_bytes(content)
    shutil.copy2(ours / "index", git_dir / "index")


def borrow(tree: Path, objects: Path) -> None:
    """Tell a checkout's `.git` where its command will find the real objects."""
    file = tree / ".git" / _ALTERNATES
    if not files.obstacle(tree, f".git/{_ALTERNATES}") and files.is_regular(file):
        file.unlink()
        file.write_bytes(bytes(objects) + b"\n")


def borrowed_by(git_dir: Path) -> list[Path]:
    """Return the folders of objects that a repository borrows."""
    lines = (files.read_regular(git_dir / _ALTERNATES, 4096) or b"").splitlines()
    return [(git_dir / "objects" / os.fsdecode(line)).resolve() for line in lines if line and line[:1] != b"#"]


def cleaned_config(repo: Repository) -> bytes:
    """Return the git settings that an agent gets: a few harmless ones, so no credential, URL rewrite or include."""
    lines = []
    for record in repo.git.records("config", "-z", "--get-regexp", f"^({_HARMLESS})$", ok=(0, 1)):
        key, has_value, value = record.partition("\n")
        if has_value and value.isprintable():
            section, name = key.split(".")
            quoted = value.replace("\\", "\\\\").replace('"', '\\"')
            lines.append(f'[{section}]\n\t{name} = "{quoted}"\n')
    return "".join(lines).encode()


def copy_global_config(to: Path) -> None:
    """Copy the person's global git settings, so that `git config --global` in a run changes only the copy."""
    home = Path.home()
    named = os.environ.get("GIT_CONFIG_GLOBAL")
    usual = [Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "git/config"), home / ".gitconfig"]
    copy = b""
    for file in [Path(named)] if named else usual:
        content = file.read_bytes() if file.is_file() and os.access(file, os.R_OK) else b""
        if b"[include" in content.lower():  # its relative paths hold only from where it is
            copy += b'[include]\n\tpath = "%s"\n' % bytes(file).replace(b"\\", b"\\\\").replace(b'"', b'\\"')
        copy += content.removeprefix(b"\xef\xbb\xbf") + b"\n"
    to.write_bytes(copy)
