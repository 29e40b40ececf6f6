"""The tools. Their docstrings are what an agent reads."""

from itertools import accumulate
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from mdauto.server.service import Caller, automations, decisions, oversight, runs, starting
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

# Whoever can start this process can read the whole workspace. They are no person, so they approve nothing.
_AGENT = Caller("an MCP client", "admin")
_WAIT, _MAX_WAIT = 20, 50  # seconds; clients commonly give up on a call after 60
_SHOWN_CHARACTERS = 20_000
_CHARACTERS_A_LINE = 80  # of JSON around its text
_LISTED_KEYS = ("run", "slug", "status", "reason", "decision", "started", "summary", "changed")

Slug = Annotated[str, Field(description="The automation's name: lowercase letters, digits and hyphens.")]
Text = Annotated[str, Field(description="The whole contract: frontmatter between --- lines, then the task.")]
RunId = Annotated[str, Field(description="A run's id.")]
RunName = Annotated[str, Field(description="A run's id, a slug for that automation's latest report, or a commit's id.")]
Key = Annotated[str | None, Field(description="A repeated call with the same key gives the same run.")]
Why = Annotated[str | None, Field(description="The person's reason. It is committed, and the next runs are told.")]
Wait = Annotated[float, Field(ge=0, le=_MAX_WAIT, description="How long to wait for the run to end.")]


class Tools:
    def __init__(self, root: Path) -> None:
        self._root = root

    def list_automations(self) -> dict[str, Any]:
        """List the automations, each with its schedule, targets, problems and last result."""
        return {"automations": automations.list_automations(Workspace(self._root), _AGENT)}

    def get_automation(self, slug: Slug) -> dict[str, Any]:
        """Read one automation: its `text`, the `digest` that an update needs, and whether it is `approved`."""
        return dict(automations.get_automation(Workspace(self._root), _AGENT, slug))

    def create_automation(self, slug: Slug, text: Text) -> dict[str, Any]:
        """Write automations/SLUG.md, if the text is valid. It cannot run until a person approves it.

        Every key is optional, and `auto schema` prints them all:

        ---
        title: Release watch
        schedule: weekdays 8am
        agents: [claude-code, codex]
        wiki_targets: [wiki/releases.md]
        sources: [https://example.org/releases.atom]
        ---
        Record each new release on wiki/releases.md.

        Only `wiki_targets` may change. `run: COMMAND` runs a shell command in place of an agent.
        """
        return dict(automations.create_automation(Workspace(self._root), _AGENT, slug, text))

    def update_automation(
        self, slug: Slug, text: Text, digest: Annotated[str, Field(description="From get_automation.")]
    ) -> dict[str, Any]:
        """Replace an automation's text, unless it changed since you read it. A person must approve it again."""
        return dict(automations.update_automation(Workspace(self._root), _AGENT, slug, text, digest))

    def delete_automation(self, slug: Slug) -> dict[str, Any]:
        """Delete an automation's contract. Its outputs and pages stay."""
        automations.delete_automation(Workspace(self._root), _AGENT, slug)
        return {"deleted": slug}

    def run_automation(
        self,
        slug: Slug,
        idempotency_key: Key = None,
        dry_run: Annotated[bool, Field(description="Execute and give the diff, but land nothing.")] = False,
        wait_seconds: Wait = _WAIT,
    ) -> dict[str, Any]:
        """Run an approved automation. If `status` is still `running`, follow its id, `run`, with get_run."""
        started = starting.start_run(Workspace(self._root), _AGENT, slug, dry_run=dry_run, key=idempotency_key)
        return self.get_run(started.run, wait_seconds)

    def list_runs(
        self,
        slug: Annotated[str | None, Field(description="Only this automation's.")] = None,
        grep: Annotated[str | None, Field(description="A phrase in the report, summary or changed paths.")] = None,
        before: Annotated[str | None, Field(description="`next` of the last answer, for older runs.")] = None,
    ) -> dict[str, Any]:
        """List or search the runs that have ended, newest first. get_run has each one's report."""
        page = runs.list_runs(Workspace(self._root), _AGENT, slug, before=before, grep=grep)
        listed = [{key: value for key, value in run.to_json().items() if key in _LISTED_KEYS} for run in page.runs]
        return {"runs": listed, "next": page.next}

    def get_run(self, run: RunName, wait_seconds: Wait = 0) -> dict[str, Any]:
        """Read a run's receipt, report and diff.

        `status` is running, promoted (pages changed), no-op, held (a person decides), failed, skipped or pending.
        """
        run = runs.find_run(Workspace(self._root), _AGENT, run).run
        runs.wait_for_run(Workspace(self._root), _AGENT, run, wait_seconds)
        described = runs.describe_run(Workspace(self._root), _AGENT, run).to_json()
        for key in ("notes", "report", "diff", "refused_diff"):
            if len(described[key]) > _SHOWN_CHARACTERS:
                described[key] = f"{described[key][:_SHOWN_CHARACTERS]}\n[Cut here. `auto show {run}` has it all.]"
        return described

    def begin_run(
        self,
        slug: Slug,
        agent: Annotated[str, Field(description="Your own name, such as claude-code, codex or cursor.")],
        idempotency_key: Key = None,
    ) -> dict[str, Any]:
        """Do an approved automation's task yourself: follow `prompt` in the folder `dir`, then call finish_run.

        Call it before `expires`, in place of the `auto finish` that the prompt names. An answer with a `status` and
        no `dir` means that there is nothing to do.
        """
        begun = starting.begin_run(Workspace(self._root), _AGENT, slug, agent, key=idempotency_key)
        return begun.to_json() if isinstance(begun, Receipt) else begun._asdict()

    def finish_run(
        self,
        run: RunId,
        report: Annotated[str, Field(description="What you found and did, in markdown.")] = "",
        failed: Annotated[str | None, Field(description="Why the task could not be done, if it could not.")] = None,
    ) -> dict[str, Any]:
        """Have a run from begin_run judged and landed. If `status` is still `running`, follow it with get_run."""
        ended = starting.finish_run(Workspace(self._root), _AGENT, run, report, failed, timeout=_MAX_WAIT)
        return self.get_run(ended.run)

    def reject_run(self, run: RunId, reason: Why = None) -> dict[str, Any]:
        """Turn down a held run's changes, when the person asks for that. Only they can accept one."""
        return decisions.reject(Workspace(self._root), _AGENT, run, reason=reason)._asdict()

    def undo_run(self, run: RunId, reason: Why = None) -> dict[str, Any]:
        """Take back a run's changes to pages, when the person asks for that. Later edits are kept."""
        return decisions.undo(Workspace(self._root), _AGENT, run, reason=reason)._asdict()

    def blame(
        self,
        page: Annotated[str, Field(description="A page's path in the workspace.")],
        first_line: Annotated[int, Field(ge=1, description="Where to start; `next_line` of the last answer.")] = 1,
    ) -> dict[str, Any]:
        """Say which run wrote each line of a page, and which of its claims were in nothing that the run read.

        `run` is null for a person's line. `sources` lists what each run was handed.
        With `shallow`, this clone lacks the older history, and null may also mean unknown.
        """
        workspace = Workspace(self._root)
        lines = runs.blame_page(workspace, _AGENT, page)[first_line - 1 :]
        sizes = accumulate(len(line.text) + _CHARACTERS_A_LINE for line in lines)
        shown = lines[: max(1, sum(size <= 2 * _SHOWN_CHARACTERS for size in sizes))]
        return {
            "lines": [{key: value for key, value in line._asdict().items() if key != "sources"} for line in shown],
            "sources": {line.run: line.sources for line in shown if line.run},
            "next_line": first_line + len(shown) if len(shown) < len(lines) else None,
            **({"shallow": True} if workspace.repo.is_shallow() else {}),
        }

    def audit(self) -> dict[str, Any]:
        """Check that every automation is valid, approved, fresh and succeeding. Each finding has a fix."""
        return dict(oversight.audit(Workspace(self._root), _AGENT).to_json())
