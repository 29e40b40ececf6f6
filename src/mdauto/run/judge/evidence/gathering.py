"""Going through a run's evidence, one text at a time, until every claim is found."""

import json
import re
from collections.abc import Iterator, Set
from functools import cached_property
from pathlib import Path

from mdauto import limits, markup
from mdauto.integrations.agents import tool_calls
from mdauto.integrations.agents.tool_calls import Call
from mdauto.run import choose
from mdauto.run.execute import prompt
from mdauto.run.judge.evidence.origins import Origins, decoded, text_of
from mdauto.run.run import Run
from mdauto.vocabulary import Status
from mdauto.wiki import tokens
from mdauto.wiki.lookup import Key, Lookup

_REMEMBERED_RUNS, _EARLIER_TURNS, _MAX_NAMES = 100, 10, 200
_SHELL_WORD = re.compile(r"""[^\s'"\\;|&<>()=]++""")
_QUOTED_NAMES = [re.compile(rf"""(?={mark}([^'"\\\n]{{1,300}}+)\\?{mark})""") for mark in "'\""]
_FOUND_IN = re.compile(r"([^:\n]{1,300}+):(?:\d++:)?")  # how a search starts each line
_FETCHES = re.compile(r"\b(?:curl|wget)\b")


class Gathering:
    """Afterwards, `gaps` has a sentence for each part of the evidence that could not be seen."""

    def __init__(self, run: Run, origins: Origins, lookup: Lookup) -> None:
        self._run, self._origins, self._lookup = run, origins, lookup
        self._room = limits.EVIDENCE_BYTES
        self._opened: set[str] = set()
        self._said: set[Key] = set()  # by the agent itself so far, which its tools may only be repeating
        self.gaps: dict[str, None] = {}

    def go_through(self) -> None:
        for source, text, but_for in self._evidence():
            self._lookup.read(source, self._run.mask.text(text), but_for)
            self._room -= len(text)
            if self._lookup.is_done:
                return
            if self._room < 0:
                self.gaps[f"Only the first {limits.EVIDENCE_BYTES // limits.MB} MB of evidence were searched."] = None
                return

    def _evidence(self) -> Iterator[tuple[str, str, Set[Key]]]:
        """Yield each text with its source and what it cannot vouch for. The likeliest sources come first."""
        run, origins, nothing = self._run, self._origins, frozenset[Key]()
        for each in origins.context.get("fetched", ()):
            yield from self._file(each["file"], origins.in_checkout(each["file"]), each["source"])
            if each["file"] in self._opened:  # else the run has written to that text, and the original must do
                self._opened.add(each["source"])
        named = origins.named()
        for path in (*origins.handed(), *named):
            yield from self._file(path, origins.source_file(path))
        for key, source in (("events", "an event"), ("changes", "the changes in the sources")):
            yield source, json.dumps(origins.context.get(key, ""), ensure_ascii=False), nothing
        task = [run.contract.title, run.contract.body, *run.contract.sources, run.request.message or ""]
        yield "the prompt", "\n".join([*task, f"Today is {run.receipt.date}."]), nothing
        for path in prompt.files_in(run.workspace, run.contract):
            yield from self._file(path, (run.workspace.root / path).resolve())
        for call in self._calls():
            yield from self._returned_by(call)
        for page in run.outcome.pages:
            if page.path != run.workspace.log_path:
                yield f"{page.path}, before the run", decoded(page.base), self._doubted(page.path)
        for path in (path for folder in named for path in origins.below(folder) if not path.lower().endswith(".pdf")):
            yield from self._file(path, origins.source_file(path))

    def _file(self, path: str, file: Path | None, source: str = "") -> Iterator[tuple[str, str, Set[Key]]]:
        if file and path not in self._opened and not self._origins.is_own(path):
            self._opened.add(path)
            yield source or path, text_of(file), self._doubted(path)

    def _doubted(self, path: str) -> set[Key]:
        """Return what earlier runs wrote on a page without a source. Standing there for a day does not give it one."""
        return self._lookup.keys_in("\n\n".join(self._marked.get(path, ())))

    @cached_property
    def _marked(self) -> dict[str, list[str]]:
        marked: dict[str, list[str]] = {}
        for earlier in self._run.workspace.history.landed(slug=self._run.contract.slug, limit=_REMEMBERED_RUNS):
            for each in earlier.unsourced if earlier.status == Status.PROMOTED and not earlier.decision else ():
                marked.setdefault(each["path"], []).append(each["text"])
        return marked

    def _calls(self) -> Iterator[Call]:
        """Yield the tool calls of the last attempt, after those of the conversation's earlier turns."""
        run, receipt = self._run, self._run.receipt
        if run.contract.is_script or run.outcome.lease:
            return
        if not any(agent.adapter for agent in choose.installed(run.workspace, [receipt.agent or ""])):
            return  # what a plain command prints is its own words
        recent = run.workspace.history.landed(slug=receipt.slug, limit=_EARLIER_TURNS) if receipt.session else []
        for turn in (*(each for each in reversed(recent) if each.session == receipt.session), receipt):
            for transcript in sorted(run.workspace.journal.folder(turn.run).glob(f"[0-9][0-9]-{turn.agent}.out"))[-1:]:
                yield from tool_calls.in_file(transcript)

    def _returned_by(self, call: Call) -> Iterator[tuple[str, str, Set[Key]]]:
        origins, given = self._origins, "\n".join(call.given)
        source = markup.one_line(self._run.mask.text(f"{call.tool} {given}"), 100)
        is_fetch = call.kind == "web" or (call.kind == "shell" and _FETCHES.search(given) and "<<" not in given)
        if is_fetch and call.succeeded and "search" not in call.tool.lower():  # an address that answered exists
            addresses = [given[url.start : url.end] for url in tokens.urls(given) if url.is_telling]
            yield source, "\n".join(addresses), frozenset() if call.kind == "web" else self._said
        if call.kind == "web":
            if not call.is_reported:
                self.gaps[f"{self._run.receipt.agent} does not tell what its web tools returned."] = None
            returned = call.returned
            for asked in call.given:  # a search starts by repeating its query
                returned = returned.replace(asked, "", 1)
            yield source, returned, frozenset() if call.is_reported else self._lookup.keys_in(given)
            return
        paths = self._paths_in(call)
        if call.kind != "read":
            self._said |= self._lookup.keys_in(given)
        if call.kind == "edit":  # a patch may be reported by its files' names alone
            self._said.update(*(self._lookup.keys_in(text_of(origins.in_checkout(path))) for path in paths))
        if call.kind in ("edit", "other"):
            return
        # The file itself is better than its echo, which one program leaves out, and another cuts.
        for path in paths if call.succeeded else ():
            yield from self._file(path, origins.in_checkout(path))
        if not any(origins.is_own(path) or path in self._marked for path in paths):
            yield from self._printed(source, call)

    def _paths_in(self, call: Call) -> list[str]:
        names = list(call.given)
        for command in call.given if call.kind == "shell" else ():
            names += [name for pattern in (*_QUOTED_NAMES, _SHELL_WORD) for name in pattern.findall(command)]
        plausible = [name for name in dict.fromkeys(names) if len(name) < 1024 and markup.is_plain_name(name)]
        return list(map(self._origins.relative, plausible[:_MAX_NAMES]))

    def _printed(self, source: str, call: Call) -> Iterator[tuple[str, str, Set[Key]]]:
        """Yield what a call returned. A line that a search has found vouches only if its file does."""
        origins, rest, heading = self._origins, list[str](), ""
        for line in call.returned.split("\n"):
            found = _FOUND_IN.match(line)
            path = origins.relative(found[1]) if found and "." in found[1] else ""
            if found and path and (origins.is_own(path) or origins.in_checkout(path)):
                heading = "" if line[found.end() :].strip() else path
                if not origins.is_own(path):
                    yield path, line[found.end() :], self._doubted(path)
            elif not (heading and (origins.is_own(heading) or heading in self._marked)):
                rest.append(line)
        yield source, "\n".join(rest), self._said | self._lookup.keys_in("\n".join(call.given))
