summary: Watches web pages, and reports the lines that changed.
questions:
  urls: {ask: "What is the page's address?", example: "https://example.org/pricing", many: true, pattern: 'https?://\S+'}
  notify: {ask: "Which secret holds the Apprise URL to tell?", example: PHONE_URL, default: "", pattern: '[A-Za-z_]\w*'}
  ignore: {ask: "Lines with which phrase do not count?", example: Last updated, default: "", many: true, advanced: true}
contract:
  title: Page watch
  schedule: daily
  run: '"$AUTO_PYTHON" <script>'
  sources: [<urls>]
  env: {IGNORE: <ignore>}
  wiki_targets: [<folder>/]
  promote: {max_shrink: 100%}
  notify: <notify>
  timeout: 5m
  success: Each page's current text is in <folder>/, and the report shows the lines that changed.
  tags: [watch]
body: |
  Keeps the visible text of each page under `sources` in <folder>/, without its menus and footer, and reports what
  changed. Git holds each earlier version, which is why `max_shrink` allows any size. It needs no key.

  ## Runbook

  - A page that is down is named in the report, and its text is kept. If all are down, the run is tried again.
  - A page that changes on every run has a clock or a counter. Put a phrase from that line in `IGNORE` under `env`, one
    phrase a line.
  - It runs no JavaScript and does not log in. `auto show RUN --steps` names the log, which has a line for each page.
script_name: page_watch
script: |
  """Keep the text of each web page in `sources`, and report the lines that changed."""

  import difflib
  import hashlib
  import json
  import os
  import re
  import sys
  import time
  from concurrent.futures import ThreadPoolExecutor
  from html.parser import HTMLParser
  from pathlib import Path

  import httpx

  SECONDS = 20
  MOST_BYTES = 5_000_000
  MOST_LINES_SHOWN = 60
  TRY_AGAIN = 75
  MARK = "generated_by: page-watch"
  UNSEEN = ("script", "style", "noscript", "template", "svg", "nav", "footer")
  INLINE = ("a", "abbr", "b", "code", "em", "i", "mark", "small", "span", "strong", "sub", "sup", "time", "u")


  class VisibleText(HTMLParser):
      def __init__(self) -> None:
          super().__init__()
          self.pieces: list[str] = []
          self.depth_unseen = 0

      def handle_starttag(self, tag: str, attrs: object) -> None:
          self.depth_unseen += tag in UNSEEN
          self.separate(tag)

      def handle_endtag(self, tag: str) -> None:
          self.depth_unseen = max(0, self.depth_unseen - (tag in UNSEEN))
          self.separate(tag)

      def separate(self, tag: str) -> None:
          self.pieces.append("" if tag in INLINE else " " if tag in ("td", "th") else "\n")

      def handle_data(self, data: str) -> None:
          if not self.depth_unseen:
              self.pieces.append(re.sub(r"\s+", " ", data))


  def fetch(url: str) -> httpx.Response:
      """The whole answer, within a size and a time that a slow drip cannot stretch."""
      deadline, content = time.monotonic() + SECONDS, bytearray()
      with httpx.stream("GET", url, headers={"User-Agent": "mdauto"}, timeout=SECONDS, follow_redirects=True) as answer:
          answer.raise_for_status()
          for chunk in answer.iter_bytes():
              content += chunk
              if len(content) > MOST_BYTES:
                  raise ValueError("it is too large")
              if time.monotonic() > deadline:
                  raise httpx.ReadTimeout("it is too slow")
      kind = {"Content-Type": answer.headers.get("Content-Type", "")}
      return httpx.Response(200, headers=kind, content=bytes(content), request=answer.request)


  def trouble(error: Exception) -> tuple[str, bool]:
      """What went wrong, and whether it may pass by itself."""
      if isinstance(error, httpx.HTTPStatusError):
          status = error.response.status_code
          return f"HTTP {status}", status >= 500 or status in (408, 429)
      return str(error)[:200] or type(error).__name__, isinstance(error, httpx.TransportError)


  def read_lines(url: str) -> list[str]:
      answer = fetch(url)
      text = answer.text
      if "\0" in text:
          raise ValueError("it is not text")
      if "html" in answer.headers["Content-Type"]:
          parser = VisibleText()
          parser.feed(text)
          parser.close()
          text = "".join(parser.pieces)
      lines = ("".join(filter(str.isprintable, " ".join(line.split()))) for line in text.splitlines())
      ignored = os.environ.get("IGNORE", "").lower().splitlines()
      if kept := [line for line in lines if line and not any(phrase in line.lower() for phrase in ignored)]:
          return kept
      raise ValueError("it has no text, and may need JavaScript")


  def as_code(lines: list[str]) -> str:
      """Indented, so that no line is markup, frontmatter or a conflict marker."""
      return "".join(f"    {line}\n" for line in lines)


  def plain(text: str) -> str:
      return re.sub(r"[\\`*_\[\]<>&|~$]", r"\\\g<0>", " ".join(text.split()))


  def record(folder: Path, url: str, lines: list[str], today: str) -> str | None:
      """Keep the page's text, and say how it differs from what was kept, if it does."""
      name = "-".join(re.findall("[a-z0-9]+", url.lower().partition("://")[2]))[:60]
      page = folder / f"{name}-{hashlib.sha256(url.encode()).hexdigest()[:6]}.md"
      kept = page.read_text(encoding="utf-8").splitlines() if page.exists() else None
      if kept is not None and MARK not in kept:
          raise ValueError(f"{page} was not written by this script")
      before = [line[4:] for line in kept or () if line.startswith("    ")]
      if before == lines:
          return None
      folder.mkdir(parents=True, exist_ok=True)
      header = f"---\ntitle: {json.dumps(url)}\n{MARK}\n---\nThe text of {plain(url)} as it changed on {today}.\n\n"
      page.write_text(header + as_code(lines), encoding="utf-8")
      if kept is None:
          return f"## {plain(url)}\n\nNow watched, in {plain(str(page))}.\n"
      diff = [line[:500] for line in difflib.unified_diff(before, lines, n=1, lineterm="")][2:]
      rest = [f"and {len(diff) - MOST_LINES_SHOWN} more lines"] * (len(diff) > MOST_LINES_SHOWN)
      return f"## {plain(url)}\n\n{as_code(diff[:MOST_LINES_SHOWN] + rest)}"


  def main() -> None:
      context = json.loads(Path(os.environ["AUTO_CONTEXT"]).read_bytes())
      urls, targets = context["sources"], context["wiki_targets"]
      if not urls or not targets or re.search(r"[*?]|\.md$", targets[0]):
          sys.exit("List the pages' addresses under `sources`, and one folder under `wiki_targets`.")
      with ThreadPoolExecutor(8) as pool:
          readings = {url: pool.submit(read_lines, url) for url in urls}

      changes, notes, passing = [], [], []
      for url, reading in readings.items():
          try:
              change = record(Path(targets[0]), url, reading.result(), context["date"])
          except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
              cause, may_pass = trouble(error)
              print(f"{url}: {cause}", file=sys.stderr)
              notes.append(f"- {plain(url)} could not be read: {plain(cause)}.")
              passing.append(may_pass)
          else:
              print(f"{url}: {'changed' if change else 'the same'}", file=sys.stderr)
              changes += [change] if change else []
      if len(passing) == len(urls):
          sys.exit(TRY_AGAIN if any(passing) else 1)

      metrics = {"changed": len(changes), "unread": len(notes)}
      Path(os.environ["AUTO_RESULT"]).write_text(json.dumps({"metrics": metrics}))
      unread = f", and {len(notes)} could not be read" if notes else ""
      headline = f"{len(changes)} of {len(urls)} pages changed on {context['date']}{unread}.\n"
      sys.stdout.buffer.write("\n".join([headline, *changes, *notes]).encode())


  if __name__ == "__main__":
      main()
