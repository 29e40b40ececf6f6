"""Several machines: desks whose repositories are clones of one bare remote."""

import shutil


class Fleet:
    """Write the workspace at `first`, then take `clone()`s of it. All scripts share the first desk's $OUTSIDE."""

    def __init__(self, make_desk, remote, *, folder="", **sync):
        self._make_desk, self._folder, self.remote = make_desk, folder, remote
        self.first = make_desk(folder=folder, commit=False)
        self.first.git("init", "--quiet", "--bare", "--initial-branch=main", str(remote))
        self.first.git("remote", "add", "origin", remote.as_uri())
        self.first.settings(sync={"remote": "origin", **sync})

    def clone(self, *flags):
        """Another machine. What `first` has committed is pushed beforehand."""
        self.first.git("push", "--quiet", "--set-upstream", "origin", "main")
        desk = self._make_desk(folder=self._folder, commit=False)
        shutil.rmtree(desk.top)
        self.first.git("clone", "--quiet", *flags, self.remote.as_uri(), str(desk.top))
        desk.outside = self.first.outside
        return desk

    def git(self, *args):
        """In the remote."""
        return self.first.git("--git-dir", str(self.remote), *args)

    def head(self):
        return self.git("rev-parse", "main").strip()

    def text(self, path):
        return self.git("show", f"main:{self._folder}/{path}" if self._folder else f"main:{path}")

    def runs(self):
        """The run of each commit on the remote's branch, oldest first."""
        return self.git("log", "--reverse", "--format=%(trailers:key=Auto-Run,valueonly)", "main").split()

    def hook(self, name, script):
        file = self.remote / "hooks" / name
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"#!/bin/sh\nOUTSIDE='{self.first.outside}'\n{script}\n")
        file.chmod(0o755)
        return file

    def cut_off(self, desk):
        desk.git("remote", "set-url", "origin", self.remote.with_name("unmounted.git").as_uri())

    def reconnect(self, desk):
        desk.git("remote", "set-url", "origin", self.remote.as_uri())
