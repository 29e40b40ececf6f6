summary: Sets the judge's verdicts against people's accepts and rejects.
contract:
  title: Judge calibration
  schedule: monthly
  run: '"$AUTO_PYTHON" <script>'
  wiki_targets: [<page>]
  promote: {max_shrink: 100%}
  timeout: 2m
  success: <page> says, for each automation with a judge, how often people overruled it, and in which runs.
  tags: [review]
body: |
  Counts, from `auto history`, how often people accepted what `promote.judge` held, and rejected or undid what it
  passed. The counting is a script, so no model marks a model's work. With no new verdict or decision, the page stays.

  ## Runbook

  - Read the listed runs with `auto show RUN`, then reword `promote.judge` in that automation.
  - A judge that crashed or timed out counts as having held the run. Runs from before an automation had a judge count as
    passed, and so does a run that nobody looked at.
  - If it fails, run `auto history` to see why. It reads the real workspace, so leave `sandbox` off.
script_name: judge_calibration
script: |
  """Write a page that sets the verdicts of `promote.judge` against what people then decided."""

  import json
  import os
  import re
  import subprocess
  import sys
  from collections import Counter
  from pathlib import Path
  from typing import Any

  import yaml

  SECONDS = 60
  MARK = "generated_by: judge-calibration"
  ENOUGH_DECISIONS = 5
  MOST_LISTED = 20
  UPHELD, OVERRULED, WAITING = "Held, then rejected", "Held, then accepted", "Held, undecided"
  STOOD, MISSED = "Passed, and kept", "Passed, then rejected or undone"


  def ask_auto(*arguments: str) -> Any:
      """The scratch checkout has no history of runs, so this asks the real workspace."""
      origin = os.fsdecode(Path(".auto/origin").read_bytes())
      command = [sys.executable, "-m", "mdauto", "-C", origin, *arguments, "--json"]
      done = subprocess.run(command, stdout=subprocess.PIPE, timeout=SECONDS, check=False)
      if done.returncode:
          sys.exit(f"`auto {' '.join(arguments)}` exited with {done.returncode}.")
      return json.loads(done.stdout)


  def has_judge(contract: Path) -> bool:
      try:
          return bool(yaml.safe_load(contract.read_text(encoding="utf-8-sig").split("\n---")[0])["promote"]["judge"])
      except (OSError, ValueError, LookupError, TypeError, yaml.YAMLError):
          return False


  def outcome(run: dict[str, Any], judged: set[str]) -> str | None:
      """None for a run that the judge never saw, or that says nothing about it."""
      turned_down = run["decision"] in ("rejected", "undone")
      if run["test"] or run["status"] not in ("promoted", "held"):
          return None
      if run["reason"] == "judge":
          return UPHELD if turned_down else OVERRULED if run["decision"] else WAITING
      if run["slug"] not in judged or run["reason"] == "check" or (run["status"] == "held" and not run["decision"]):
          return None
      return MISSED if turned_down else STOOD


  def reading(counts: Counter[str]) -> str:
      if counts[UPHELD] + counts[OVERRULED] + counts[MISSED] < ENOUGH_DECISIONS:
          return "too few decisions to tell"
      if counts[OVERRULED] > max(counts[UPHELD], counts[MISSED]):
          return "too strict: loosen `promote.judge`"
      return "too lenient: tighten `promote.judge`" if counts[MISSED] > counts[UPHELD] else "mostly agrees with you"


  def publish(context: dict[str, Any], title: str, report: str) -> None:
      """Replace the target page, unless a person wrote it."""
      if not context["wiki_targets"] or not re.fullmatch(r"[^*?]+\.md", context["wiki_targets"][0]):
          sys.exit("Name one page under `wiki_targets`.")
      page = Path(context["wiki_targets"][0])
      if page.exists() and MARK not in page.read_text(encoding="utf-8", errors="replace"):
          sys.exit(f"{page} was not written by this script, so it is left alone. Name another under `wiki_targets`.")
      page.parent.mkdir(parents=True, exist_ok=True)
      page.write_text(f"---\ntitle: {title}\n{MARK}\n---\n# {title}\n\n{report}\n", encoding="utf-8")
      sys.stdout.buffer.write(report.encode())


  def plain(text: str) -> str:
      return re.sub(r"[\\`*_\[\]<>&|~$#]", r"\\\g<0>", " ".join(text.split()))


  def main() -> None:
      context = json.loads(Path(os.environ["AUTO_CONTEXT"]).read_bytes())
      judged = {contract.stem for contract in Path("automations").glob("*.md") if has_judge(contract)}
      runs = [(run, found) for run in ask_auto("history", "--limit", "0") if (found := outcome(run, judged))]
      if not runs:
          print(f"No run has been judged up to {context['date']}.")
          return
      columns = (UPHELD, OVERRULED, WAITING, STOOD, MISSED)
      rows = [f"| Automation | {' | '.join(columns)} | Reading |", f"|---|{'--:|' * len(columns)}---|"]
      for slug in sorted({run["slug"] for run, _ in runs}):
          counts = Counter(found for run, found in runs if run["slug"] == slug)
          rows.append(f"| {plain(slug)} | {' | '.join(str(counts[each]) for each in columns)} | {reading(counts)} |")
      disputed = [
          f"- {run['started'][:10]} {plain(run['slug'])}, run {plain(run['run'])}: {found.lower()}."
          for run, found in runs
          if found in (OVERRULED, MISSED)
      ]
      # Dated by the newest verdict, so that the page stays as it is while nothing is judged or decided.
      headline = f"People overruled {len(disputed)} of {len(runs)} verdicts, up to {runs[0][0]['started'][:10]}."
      parts = [headline, "\n".join(rows), "\n".join(disputed[:MOST_LISTED])]
      publish(context, "Judge calibration", "\n\n".join(filter(None, parts)))


  if __name__ == "__main__":
      main()
