"""Running one of a contract's shell commands in its sandbox."""

from collections.abc import Iterable

from mdauto import markup
from mdauto.contract.model import Sandbox, grants_of
from mdauto.errors import RunFailure
from mdauto.integrations.process import sandbox, supervise
from mdauto.integrations.process.policy import Mechanism
from mdauto.run.confinement import Confinement, is_narrowed, mechanism_for
from mdauto.run.run import EVENTS, GIT_CONFIG, Obstacle, Run
from mdauto.vocabulary import Reason
from mdauto.workspace.scratch.checkout import Checkout


def shell(run: Run, command: str, checkout: Checkout, label: str, *, with_secrets: bool = True) -> supervise.Ending:
    """Run `when`, `check` or a command of `generates`. What it was denied ends its stderr. Raises AutoError."""
    ending, denied = confined(run, command, checkout, label, with_secrets=with_secrets)
    lines = [ending.stderr_tail, *(f"{what} {fix}" for what, fix in denied)]
    return ending._replace(stderr_tail="\n".join(filter(None, lines)))


def confined(
    run: Run, command: str, checkout: Checkout, label: str, *, with_secrets: bool = True, is_built_in: bool = False
) -> tuple[supervise.Ending, list[Obstacle]]:
    """Run a command, and return how it ended and what it was denied. Raises AutoError if it could not be started.

    The likeliest mechanism is used untried, and the others are looked at only if it does not start.
    """
    grants = grants_of(run.contract.sandbox)

    def tried() -> Mechanism:
        try:
            return mechanism_for(grants, narrows=is_narrowed(grants), place=run.contract.path)
        except RunFailure:
            if is_built_in and not run.trial:
                return Mechanism.NONE
            raise

    def attempt(mechanism: Mechanism) -> tuple[Confinement, supervise.Ending]:
        confinement = Confinement(run, checkout, mechanism, grants or Sandbox(), is_agent=False)
        declared = run.contract.env | (run.secrets(run.contract.secrets) if with_secrets else {})
        ready = supervise.Command(supervise.shell(command), checkout.root, confinement.environment(declared))
        hosts = confinement.grants.network if is_narrowed(grants) else None
        return confinement, confinement.start(_on_trial(run, checkout, ready), run.supervision(label), hosts)

    before = run.receipt.sandbox
    likeliest = next(iter(sandbox.candidates()), None) if grants is not None else None
    confinement, ending = attempt(likeliest or tried())
    if likeliest and ending.exit_code and ending.stderr_tail.startswith(sandbox.COMPLAINTS):
        if (mechanism := tried()) == likeliest:
            raise RunFailure(Reason.CONFIG, f"The sandbox did not start: {markup.one_line(ending.stderr_tail)}")
        run.receipt.sandbox = before
        confinement, ending = attempt(mechanism)
    take_events(run, checkout)
    return ending, denials(run, confinement, ending.stderr_tail, confinement.refused)


def _on_trial(run: Run, checkout: Checkout, command: supervise.Command) -> supervise.Command:
    """Give a draft its variables inside the sandbox, so that they cannot bend the program that makes it."""
    if run.trial is None:
        return command
    checkout.write(GIT_CONFIG, b"")  # the person's git settings may hold a token
    ours = {name for name in command.env if name.startswith(("AUTO_", "GIT_C"))}
    variables = [f"{name}={value}" for name, value in run.trial.env.items() if name not in ours]
    return command._replace(argv=["/usr/bin/env", *variables, *command.argv])


def denials(run: Run, confinement: Confinement, said: str, hosts: Iterable[str]) -> list[Obstacle]:
    """Return what a command was denied. A command that said nothing does not load the module for that."""
    if not (said or hosts):
        return []
    from mdauto.run.execute.denials import found

    return list(found(run, confinement, said, hosts))


def take_events(run: Run, checkout: Checkout) -> None:
    """Store the events that `auto emit` left in the checkout."""
    if checkout.file(EVENTS).exists():
        from mdauto.run import emit  # few commands emit any

        emit.take_in(run, checkout)
