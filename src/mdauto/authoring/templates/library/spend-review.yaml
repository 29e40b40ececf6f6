summary: A weekly page on what your agents cost, and what rose.
questions:
  weekly_limit: {ask: "Over how many US dollars a week should it warn?", example: "25", default: "", pattern: '[0-9]+(\.[0-9]+)?'}
  notify: {ask: "Which secret holds the Apprise URL to tell?", example: PHONE_URL, default: "", pattern: '[A-Za-z_]\w*'}
contract:
  title: Spend review
  schedule: weekly
  run: '"$AUTO_PYTHON" <script>'
  env: {WEEKLY_LIMIT: <weekly_limit>}
  wiki_targets: [<page>]
  promote: {max_shrink: 100%}
  notify: <notify>
  timeout: 2m
  success: After a week in which agents ran, <page> has its date and its cost by automation, agent and model.
  tags: [spend]
body: |
  Replaces <page> with the figures of `auto report --spend`, and points out any automation whose cost rose by half.
  It needs no key or network. After a week with no agent run, the page stays as it is.

  ## Runbook

  - `WEEKLY_LIMIT` under `env` only warns. `budget` in auto.yaml stops spending.
  - A cost is "unknown" for a plain command, and "about" marks an estimate.
  - If it fails, run `auto report --spend` to see why. It reads the real workspace, so leave `sandbox` off.
script_name: spend_review
script: |
  """Write a page on what agents cost this week, against the week before."""

  import json
  import os
  import re
  import subprocess
  import sys
  from pathlib import Path
  from typing import Any

  SECONDS = 60
  MARK = "generated_by: spend-review"
  SHARP_RISE = 1.5


  def ask_auto(*arguments: str) -> Any:
      """The scratch checkout has no history of runs, so this asks the real workspace."""
      origin = os.fsdecode(Path(".auto/origin").read_bytes())
      command = [sys.executable, "-m", "mdauto", "-C", origin, *arguments, "--json"]
      done = subprocess.run(command, stdout=subprocess.PIPE, timeout=SECONDS, check=False)
      if done.returncode:
          sys.exit(f"`auto {' '.join(arguments)}` exited with {done.returncode}.")
      return json.loads(done.stdout)


  def dollars(row: dict[str, Any], when: str = "") -> str:
      amount, about = row[f"cost_usd{when}"], "about " if row[f"cost_estimated{when}"] else ""
      return "unknown" if amount is None else f"{about}${amount:,.2f}"


  def concerns(spend: dict[str, Any]) -> list[str]:
      total, limit = spend["total"], os.environ.get("WEEKLY_LIMIT")
      found = []
      if limit and (total["cost_usd"] or 0) > float(limit):
          found.append(f"The week is over its limit of ${float(limit):,.2f}.")
      for row in spend["by_automation"]:
          now, before = row["cost_usd"], row["cost_usd_before"]
          if now and before and now >= before * SHARP_RISE:
              found.append(f"{plain(row['slug'])} rose by {now / before - 1:.0%}.")
      if total["runs_without_cost"]:
          found.append(f"{total['runs_without_cost']} of the runs reported no cost, so the true total is higher.")
      return found


  def table(spend: dict[str, Any], group: str) -> str:
      key = "slug" if group == "automation" else group
      rows = [
          f"| {plain(row[key])} | {row['runs']} | {dollars(row)} | {dollars(row, '_before')} |"
          for row in spend[f"by_{group}"]
      ]
      return "\n".join([f"| {group.capitalize()} | Runs | Cost | Week before |", "|---|--:|--:|--:|", *rows])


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
      os.environ["AUTO_NOW"] = context["until"]  # the week ends where this run does
      spend = ask_auto("report", "--spend", "--period", "7d")
      total = spend["total"]
      if not total["runs"]:
          print(f"No agent ran in the week to {context['date']}.")
          return
      parts = [
          f"Agents' cost in the week to {context['date']}: {dollars(total)}. "
          f"The week before: {dollars(total, '_before')}.",
          "\n".join(f"- {concern}" for concern in concerns(spend)) or "Nothing stands out.",
          *(table(spend, group) for group in ("automation", "agent", "model")),
      ]
      publish(context, "Spend review", "\n\n".join(parts))
      Path(os.environ["AUTO_RESULT"]).write_text(json.dumps({"metrics": {"week_usd": total["cost_usd"]}}))


  if __name__ == "__main__":
      main()
