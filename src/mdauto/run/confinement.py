"""The sandbox around one command of a run: what it gets, which mechanism holds it, and starting it there."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from mdauto import files
from mdauto.contract.model import ANY_HOST, Sandbox
from mdauto.errors import RunFailure
from mdauto.integrations.process import bubblewrap, installs, sandbox, supervise
from mdauto.integrations.process.policy import Access, Gateway, Mechanism, Needs, Policy, real
from mdauto.run.run import TMP, Run
from mdauto.vocabulary import Reason
from mdauto.workspace.scratch import disposable_git, pool, sources
from mdauto.workspace.scratch.checkout import RUN_FOLDER, Checkout
from mdauto.workspace.workspace import CONFINED, ORIGIN

_OBJECTS = bubblewrap.OURS / "objects"
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
# Programs that tools install in the person's cache, and the variable that tells a tool where they are.
_INSTALLED_IN_CACHE = {
    "ms-playwright": "PLAYWRIGHT_BROWSERS_PATH",
    "puppeteer": "PUPPETEER_CACHE_DIR",
    "pypoetry/virtualenvs": "POETRY_VIRTUALENVS_PATH",
}


def mechanism_for(grants: Sandbox | None, *, narrows: bool, place: str) -> Mechanism:
    """Return a mechanism that was tried and works. Raises RunFailure, whose fix names `place` for turning it off."""
    try:
        return Mechanism.NONE if grants is None else sandbox.working(narrows=narrows)
    except RunFailure as failure:
        fix = f"{failure.fix} Or do without, by `sandbox: false` in {place}."
        raise RunFailure(failure.reason, failure.message, fix) from None


def is_narrowed(grants: Sandbox | None) -> bool:
    """Return whether a contract's commands have less than the whole network."""
    return grants is not None and grants.network is not None and ANY_HOST not in grants.network


class Confinement:
    """The sandbox of one command. An agent, and a draft on trial, read only what they are given."""

    def __init__(self, run: Run, checkout: Checkout, mechanism: Mechanism, grants: Sandbox, *, is_agent: bool) -> None:
        self.mechanism, self.grants = mechanism, grants
        self.refused: list[str] = []  # hosts
        self.policy: Policy | None = None  # once the command has started
        self._run, self._checkout, self._repo = run, checkout, run.workspace.repo
        self._reads_all = not (is_agent or run.trial)
        self._moves = mechanism == Mechanism.BUBBLEWRAP
        self.tree = self._repo.top if self._moves else checkout.tree  # as the command sees it
        self.root = self.tree / self._repo.prefix
        self.beside = pool.beside(checkout)
        self._temp = bubblewrap.TEMP if self._moves else checkout.root / TMP
        # An agent's cache is apart, so that it cannot leave code there for the contract's commands.
        self._cache = pool.caches_of(self._repo) / run.contract.slug / ("agent" if is_agent else "commands")
        self._cache = checkout.root / RUN_FOLDER / "cache" if run.trial else self._cache
        usual = Path.home() / ".cache"  # which many tools take for granted
        covers_usual = self._moves and self._reads_all and usual.is_dir() and self.tree not in usual.resolve().parents
        self._seen_cache = usual.resolve() if covers_usual else self._cache

    def environment(self, declared: Mapping[str, str], also: Sequence[str] = ()) -> dict[str, str]:
        """Return the command's environment."""
        own = {}
        if self.mechanism != Mechanism.NONE:
            own = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self._temp))
            own |= {"TMPPREFIX": str(self._temp / "zsh")}  # where zsh keeps here-documents, whatever TMPDIR says
            own |= {"XDG_CACHE_HOME": str(self._seen_cache), "npm_config_cache": str(self._seen_cache / "npm")}
            own |= {CONFINED: str(self.mechanism), **{name: str(path) for name, path in self._installed().items()}}
        return self._run.environment(self.tree, own | dict(declared), also)

    def _installed(self) -> dict[str, Path]:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        found = {variable: cache / name for name, variable in _INSTALLED_IN_CACHE.items()}
        return {variable: path for variable, path in found.items() if path.is_dir()}

    def readable(self) -> list[Path]:
        """Return what the command may read besides its checkout, as it sees that: grants, sources and git's objects."""
        repo, contract = self._repo, self._run.contract
        named = [path for source in contract.sources for path in sources.paths_of(repo, source)]
        leads_out = sources.Links(self._run.workspace, contract).leads_out
        outside = [repo.root / path for path in named if not (sources.is_inside(repo, path) or leads_out(path))]
        borrowed = disposable_git.borrowed_by(repo.common_dir)
        for clone in (self._checkout.root / RUN_FOLDER).glob("repos/*/.git") if contract.repos else ():
            borrowed += [path for path in disposable_git.borrowed_by(clone) if pool.repos_cache() in path.parents]
        objects = _OBJECTS if self._moves else repo.common_dir / "objects"
        return [
            *map(self._granted, self.grants.read),
            *(Path(os.path.normpath(p)) for p in outside),
            *borrowed,
            objects,
        ]

    def writable(self) -> list[Path]:
        """Return what the command may write besides its checkout, as it sees that. A bad grant raises RunFailure."""
        for grant in self.grants.write:
            path = self._granted(grant).resolve()
            if path.is_relative_to(self._repo.common_dir) or self._is_in_checkout(path):
                fix = "Remove it, and name the pages that may change in `wiki_targets`."
                raise RunFailure(Reason.CONFIG, f"`sandbox.write` has {grant}, which is part of the workspace.", fix)
            if not path.exists():
                fix = "Create it, or name the folder that it is to be made in."
                raise RunFailure(Reason.CONFIG, f"`sandbox.write` has {grant}, which does not exist.", fix)
        return [*map(self._granted, self.grants.write), self._temp, self._seen_cache]

    def _granted(self, path: str) -> Path:
        return Path(os.path.normpath(self._repo.root / os.path.expanduser(path)))

    def _is_in_checkout(self, path: Path) -> bool:
        top = self._repo.top
        is_page = path.is_relative_to(top) and not path.is_relative_to(self._repo.common_dir)
        return is_page and os.path.lexists(self._checkout.tree / path.relative_to(top))

    def _policy(self, env: Mapping[str, str], needs: Needs, programs: Sequence[Path]) -> Policy:
        repo, home, trial = self._repo, Path.home().resolve(), self._run.trial
        folders = [Path(name) for name in env.get("PATH", "").split(os.pathsep) if os.path.isabs(name)]
        read = [*sandbox.PYTHON, *self._installed().values(), *self.readable()]
        read += [Path(env[name]) for name in _CERTIFICATES if os.path.isabs(env.get(name, ""))]
        read += [Path(name) for name in os.environ.get("PYTHONPATH", "").split(os.pathsep) if os.path.isabs(name)]
        hidden = [repo.common_dir]
        if self._reads_all:
            covered = (repo.top, self._seen_cache)
            read += installs.on_path(path for path in folders if any(map(path.is_relative_to, covered)))
            read += [path for folder in {repo.top, repo.root} for path in installs.environments_in(folder)]
            # The private /tmp must not hide a home, workspace or program that lies in the machine's.
            in_temp = [path for path in (home, repo.top, *folders, *read) if bubblewrap.TEMP in path.parents]
            read += [Path(*path.parts[:3]) for path in in_temp]
        else:
            read += [*installs.on_path(folders), *(trial.shown if trial else ())]
            granted = real([self._granted(path) for path in (*self.grants.read, *self.grants.write)])
            hidden += [] if any(map(home.is_relative_to, granted)) else [home]
            hidden += trial.hidden if trial else ()
        own = (self._temp, self._seen_cache, _OBJECTS)
        write = [*(path for path in self.writable() if path not in own), *needs.state]
        write += [self._cache] * (self._seen_cache == self._cache) + [self.beside / "private"]
        # What the checkout has of the workspace is not covered by the real thing.
        read = [path for path in read if path not in own and not self._is_in_checkout(Path(os.path.realpath(path)))]
        moved = {_OBJECTS: (repo.common_dir / "objects", Access.READ)} if self._moves else {}
        moved |= {self._seen_cache: (self._cache, Access.WRITE)} if self._seen_cache != self._cache else {}
        firm, masked = [*needs.read_only, *programs], list(needs.hidden)
        if self.mechanism == Mechanism.LANDLOCK:  # it could keep these only by letting no file be made beside them
            read, firm, masked = [*read, *firm], [], []
        return Policy(self._checkout.tree, repo.top, self._reads_all, [*hidden, *masked], read, write, firm, moved)

    def programs_of(self, argv: Sequence[str]) -> list[Path]:
        """Return what an agent's command line needs to read, of what the checkout does not give it."""
        named = [Path(word) for word in argv if os.path.isabs(word)]
        named = [path for path in named if path == Path(argv[0]) or not self._is_in_checkout(path)]
        found = installs.of_command(named) if os.path.isabs(argv[0]) else list(filter(os.path.isfile, named))
        return [path for path in found if not self._repo.root.is_relative_to(os.path.realpath(path))]

    def start(
        self,
        command: supervise.Command,
        supervision: supervise.Supervision,
        hosts: Sequence[str] | None = None,
        public: Sequence[str] | None = (),
        needs: Needs = Needs(),  # noqa: B008  # it is immutable
        programs: Sequence[Path] = (),
    ) -> supervise.Ending:
        """Run a command to its end. Raises OSError if its program cannot start.

        `hosts` narrows its network to those, and to `public` at public addresses, where None is every host.
        """
        receipt = self._run.receipt
        receipt.sandbox = str(Mechanism.NONE if receipt.sandbox == Mechanism.NONE else self.mechanism)
        if self.mechanism == Mechanism.NONE:
            return supervise.run(command, supervision)
        self._ready_checkout()
        if self.mechanism == Mechanism.SEATBELT:
            command = command._replace(env=sandbox.with_working_mktemp(command.env))
            if needs.has_own_sandbox:
                return supervise.run(command, supervision)
        self.policy, env = self._policy(command.env, needs, programs), dict(command.env)
        with ExitStack() as stack:
            if hosts is not None:
                self.policy = self.policy._replace(gateway=self._open_gateway(hosts, public, env, stack))
            argv = stack.enter_context(sandbox.confined(self.mechanism, self.policy, command.argv, self.root))
            is_contained = self.mechanism == Mechanism.BUBBLEWRAP
            ending = supervise.run(command._replace(argv=argv, env=env, is_contained=is_contained), supervision)
        if ending.exit_code == 126 and (failed := re.fullmatch(r"launcher: errno (\d{1,3})", ending.stderr_tail)):
            raise OSError(int(failed[1]), os.strerror(int(failed[1])), command.argv[0])
        return ending

    def _ready_checkout(self) -> None:
        checkout = self._checkout
        checkout.write(ORIGIN, None)  # what asks the real workspace must fail, and not get the copy's answer
        disposable_git.borrow(checkout.tree, _OBJECTS if self._moves else self._repo.common_dir / "objects")
        for folder in (self._cache, checkout.root / TMP):
            if not folder.is_dir():
                folder.mkdir(mode=0o700, parents=True)

    def _open_gateway(
        self, hosts: Sequence[str], public: Sequence[str] | None, env: dict[str, str], stack: ExitStack
    ) -> Gateway:
        """Start the proxy, and point the environment at it."""
        from mdauto.integrations.process import gateway  # a plain run does without it

        allowed = gateway.Allowed(hosts, public)
        proxy, socket = gateway.Proxy(allowed, env), self.beside / "proxy"
        for name in _PROXY_VARIABLES:
            env.pop(name, None)
        for name in ("NO_PROXY", "no_proxy"):
            if env.get(name) == os.environ.get(name):
                env.pop(name, None)
        if self._run.trial and allowed == gateway.Allowed():  # no grant would help a draft, so nothing need be named
            return Gateway()
        self.refused = proxy.refused
        self.beside.mkdir(mode=0o700, exist_ok=True)
        socket.unlink(missing_ok=True)
        stack.callback(files.remove, self.beside)
        address = stack.enter_context(proxy.listening(socket if self._moves else None))
        url = f"http://127.0.0.1:{bubblewrap.PROXY_PORT if self._moves else address}"
        env |= dict.fromkeys(_PROXY_VARIABLES, url) | {"NODE_USE_ENV_PROXY": "1"}
        return Gateway(address, allowed.loopback_ports())
