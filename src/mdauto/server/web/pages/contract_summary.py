"""A contract in plain words."""

from mdauto import clock, markup
from mdauto.contract.model import Contract
from mdauto.run import access, budget
from mdauto.workspace.workspace import Workspace


def summarize(workspace: Workspace, contract: Contract, schedule: str) -> dict[str, str]:
    """Return the sentences that say what a contract does and may do, by heading. Backticks mark code."""
    repos = [each if isinstance(each, str) else each.url for each in contract.repos]
    secrets = f" It is given the secrets {_coded(contract.secrets)}." if contract.secrets else ""
    can = access.statement(workspace, contract)
    cloned = f" It gets a clone of {_coded(tuple(repos))}." if repos else ""
    actions = ", then ".join(f"`{kind}`" for action in contract.actions for kind in action)
    terms = {
        "Runs": f"{schedule[:1].upper()}{schedule[1:]}{_condition(contract)}.",
        "With": _runner(contract),
        "May read": f"{_listed(can.read)}{cloned}{secrets}".strip(),
        "May write": _listed(can.write),
        "May reach": _listed(can.reach),
        "May change": _changes(contract),
        "Asks first": _review(workspace, contract),
        "Actions": f"{actions}." if actions else "",
        "Limits": _limits(workspace, contract),
    }
    return {heading: words for heading, words in terms.items() if words}


def _coded(names: tuple[str, ...]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _listed(phrases: list[str]) -> str:
    words = "; ".join(phrases).replace("`", "'")
    return words and f"{words[0].upper() if words.partition(' ')[0].isalpha() else words[0]}{words[1:]}."


def _condition(contract: Contract) -> str:
    if isinstance(contract.when, str):
        return ", if its sources have changed" if contract.when == "sources-changed" else ""
    return f", if `{contract.when.command}` finds work"


def _runner(contract: Contract) -> str:
    if contract.uses:
        return f"The built-in task `{contract.uses}`."
    if contract.run:
        return "A script."
    if not contract.has_task:
        return ""
    agents = ", or else ".join(contract.agents) or "Any installed agent"
    return f"{agents}, with the tools {_coded(contract.tools)}." if contract.tools else f"{agents}, with no tools."


def _changes(contract: Contract) -> str:
    paths = (*contract.wiki_targets, *(path for step in contract.generates for path in step.paths))
    return f"Only {_coded(paths)}." if paths else "No page."


def _review(workspace: Workspace, contract: Contract) -> str:
    if workspace.asks_for_review(contract) or contract.output_format == "diff":
        return "Always. Its changes are held for review."
    promote = contract.promote
    reasons = [
        promote.check and f"`{promote.check}` fails",
        promote.judge and f"a second agent disagrees that “{promote.judge.strip()}”",
        contract.evidence == "require" and "a claim has no source",
        promote.max_shrink < 1 and f"a page is deleted or loses over {promote.max_shrink:.0%}",
    ]
    many = f"over {markup.counted(promote.max_pages, 'page')} would change"
    return f"When {', or '.join([*(each for each in reasons if each), many])}." if contract.wiki_targets else ""


def _limits(workspace: Workspace, contract: Contract) -> str:
    limits = [f"{clock.span(contract.timeout)} a run"] if contract.has_task else []
    if contract.uses_an_agent:
        caps = budget.limits_of(workspace, contract)
        amounts = {"run": caps.per_run, "day": caps.per_day, "month": caps.per_month}
        limits += [f"{budget.dollars(amount)} a {each}" for each, amount in amounts.items() if amount is not None]
        limits += [f"{markup.counted(caps.runs_per_day, 'run')} a day"] if caps.runs_per_day is not None else []
    if contract.triggers:
        limits.append(f"{markup.counted(contract.max_per_day, 'firing')} a day")
    return f"At most {', '.join(limits)}." if limits else ""
