"""The sandbox around one invocation of an agent, with what its program needs and what its adapter is told."""

from collections.abc import Mapping, Sequence

from mdauto import files, markup
from mdauto.contract.model import Sandbox, grants_of
from mdauto.integrations.agents.answer import Answer
from mdauto.integrations.agents.protocol import Invocation, Launch, Step, StepKind
from mdauto.integrations.process import sandbox, supervise
from mdauto.integrations.process.policy import Mechanism, Needs
from mdauto.run import access
from mdauto.run.choose import Agent
from mdauto.run.confinement import Confinement, mechanism_for
from mdauto.run.execute import commands
from mdauto.run.run import GIT_CONFIG, Run
from mdauto.workspace.scratch import disposable_git
from mdauto.workspace.scratch.checkout import Checkout


class AgentSandbox:
    """Making one raises RunFailure if it is wanted and no mechanism works."""

    def __init__(
        self, run: Run, checkout: Checkout, agent: Agent, declared: Mapping[str, str], *, judging: bool
    ) -> None:
        contract, self._run, self._checkout, self._agent, self._judging = run.contract, run, checkout, agent, judging
        grants = grants_of(contract.sandbox, agent.settings.sandbox)
        mechanism = mechanism_for(
            grants, narrows=True, place=f"the contract, or under agents.{agent.name} in auto.yaml"
        )
        grants = grants or Sandbox()
        self._confinement = Confinement(run, checkout, mechanism, grants, is_agent=True)
        self._env = self._confinement.environment(declared, agent.adapter.home_variables if agent.adapter else ())
        self._tools = ("read",) if judging else contract.tools
        # A draft's URLs are nobody's choice yet, so without consent they open nothing.
        written = contract._replace(body="", sources=()) if run.trial and not run.trial.has_network else contract
        self._hosts = access.hosts_of(written, grants, () if judging else contract.tools, declared)
        self._fetches = bool(self._tools) and not judging
        if self._hosts.is_open and self._fetches and "web" not in self._tools:
            self._tools += ("web",)

    def invocation(self, program: Sequence[str]) -> Invocation:
        """Return what a built-in agent is asked, but for its model, budget and session."""
        confinement, hosts = self._confinement, self._hosts
        files.remove(confinement.beside)
        confinement.beside.mkdir(mode=0o700)
        (confinement.beside / "private").mkdir()
        fetched = access.hosts_of(self._run.contract, confinement.grants, self._tools, {}).listed
        writable = confinement.writable()
        return Invocation(
            program,
            confinement.root,
            confinement.beside / "private",
            self._tools,
            extra_args=self._agent.settings.args,
            mechanism=confinement.mechanism,
            can_nest=sandbox.can_nest(confinement.mechanism),
            hosts=() if not self._fetches else None if hosts.is_open else [h for h in fetched if h in hosts.listed],
            read=confinement.readable(),
            write=writable[: len(confinement.grants.write)] if confinement.mechanism == Mechanism.NONE else writable,
            env=self._env,
        )

    def start(
        self, program: Sequence[str], launch: Launch, stdin: bytes, supervision: supervise.Supervision
    ) -> supervise.Ending:
        """Run the agent to its end. Raises OSError if its program cannot start."""
        confinement, checkout, adapter = self._confinement, self._checkout, self._agent.adapter
        checkout.write(GIT_CONFIG, disposable_git.cleaned_config(self._run.workspace.repo))
        needs = adapter.needs(self._env).plus(launch.needs) if adapter else Needs()
        command = supervise.Command(launch.argv, checkout.root, self._env | dict(launch.env), stdin)
        named, public = (*needs.hosts, *self._hosts.named), None if self._hosts.is_open else self._hosts.linked
        programs = confinement.programs_of([*program, *self._agent.settings.args])

        def interruption() -> str | None:
            keep_login()
            return supervision.interruption()

        try:
            with launch.lending_login() as keep_login:
                watching = supervision._replace(interruption=interruption)
                ending = confinement.start(command, watching, named, public, needs, programs)
        finally:
            files.remove(confinement.beside)
        if self._fetches and (adapter is None or any(tool.startswith("shell") for tool in self._tools)):
            commands.take_events(self._run, checkout)
        return ending

    def note_denials(self, answer: Answer, stderr: str, steps: Sequence[Step] = ()) -> None:
        """Tell the run what the sandbox denied the agent.

        A built-in program asks for hosts and files that it can do without, so only what its steps name counts.
        """
        hosts, said = self._confinement.refused, stderr
        if self._agent.adapter and not answer.failure:
            hosts = [host for host in hosts if any(host in step.text for step in steps)]
            said = "\n".join(step.text for step in steps if step.kind in (StepKind.DENIED, StepKind.ERROR))
        # A fetch that the program itself refused needs the same grant, which is narrower than `web`.
        hosts = [*hosts, *(denial.host for denial in answer.denials if denial.host)]
        answer.denials = [denial for denial in answer.denials if not denial.host]
        denied = commands.denials(self._run, self._confinement, said, hosts)
        if not self._judging:
            self._run.denied = denied
        elif answer.failure:
            for what, fix in denied:
                self._run.note(f"{markup.inline(what, 400)} {fix}")
