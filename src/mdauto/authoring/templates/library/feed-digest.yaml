summary: A daily digest of what is new in your RSS and Atom feeds.
questions:
  feeds: {ask: "What is the feed's address?", example: "https://example.org/feed.xml", many: true, pattern: 'https?://\S+'}
  notify: {ask: "Which secret holds the Apprise URL to tell?", example: PHONE_URL, default: "", pattern: '[A-Za-z_]\w*'}
  per_feed: {ask: "How many entries of one feed, at most?", example: "10", default: "10", pattern: '[1-9][0-9]{0,2}', advanced: true}
  days: {ask: "How many days old may an entry be?", example: "7", default: "7", pattern: '[1-9][0-9]{0,2}', advanced: true}
contract:
  title: Feed digest
  schedule: daily
  run: '"$AUTO_PYTHON" <script>'
  sources: [<feeds>]
  env: {PER_FEED: <per_feed>, DAYS: <days>}
  render: digest
  notify: <notify>
  timeout: 5m
  success: Each new entry is in one digest, with its link, and any feed that could not be read is named.
  tags: [digest, feeds]
body: |
  Makes a digest of the entries that no earlier run has seen in the feeds under `sources`: at most `PER_FEED` of each,
  and none older than `DAYS`. It needs no key and changes no page.

  ## Runbook

  - The digest is the HTML file beside the run's output. An empty one is not announced.
  - A feed that is down is named in the notes, and its entries come next time. If all are down, the run is tried again.
  - "Not an RSS or Atom feed": the address is probably the site's, not its feed's. Correct it in `sources`.
  - The run's `memory` holds what was seen. `auto show RUN --steps` names the log, which has a line for each feed.
script_name: feed_digest
script: |
  """Give the unseen entries of the feeds in `sources` as a digest's facts."""

  import calendar
  import hashlib
  import json
  import os
  import re
  import sys
  import textwrap
  import time
  from concurrent.futures import ThreadPoolExecutor
  from datetime import datetime
  from html import unescape
  from io import BytesIO
  from pathlib import Path
  from typing import Any

  import feedparser  # type: ignore[import-untyped]
  import httpx

  SECONDS = 20
  MOST_BYTES = 10_000_000
  MOST_ITEMS = 500
  MOST_SEEN = 1200  # as many as fit in a run's memory
  TRY_AGAIN = 75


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


  def read_feed(url: str) -> Any:
      answer = fetch(url)
      headers = {"content-location": str(answer.url), "content-type": answer.headers["Content-Type"]}
      feed = feedparser.parse(BytesIO(answer.content), response_headers=headers)
      if not feed.get("version"):
          raise ValueError("it is not an RSS or Atom feed")
      return feed


  def words(part: Any, key: str, width: int) -> str:
      text = part.get(key) or ""
      if "html" in part.get(f"{key}_detail", {}).get("type", ""):
          text = unescape(re.sub(r"<[^<>]*>", "", re.sub(r"</(p|div|li|h\d)>|<br ?/?>", " ", text)))
      line = " ".join(text.split())
      return line if len(line) <= width else f"{textwrap.wrap(line[: width * 2], width - 1)[0]}…"


  def web_address(address: str | None) -> str | None:
      """One bad link must not fail the whole digest's check."""
      address = (address or "").strip().replace(" ", "%20")
      is_plain = re.fullmatch(r"https?://[\w.-]+(:\d+)?([/?#][^\\]*)?", address) and address.isprintable()
      return address if is_plain and len(address) <= 2000 else None


  def image_of(entry: Any) -> str | None:
      media = [*entry.get("media_content", ()), *entry.get("enclosures", ())]
      pictures = [each for each in media if each.get("medium", each.get("type", "")).startswith("image")]
      addresses = (each.get("url") or each.get("href") for each in (*entry.get("media_thumbnail", ()), *pictures))
      return next((address.partition("#")[0] for address in map(web_address, addresses) if address), None)


  def published(entry: Any) -> time.struct_time | None:
      day: time.struct_time | None = entry.get("published_parsed") or entry.get("updated_parsed")
      return day


  def recent(feed: Any, oldest: float, most: int) -> dict[str, Any]:
      """Newest first, by a short key. An entry with no date counts as recent."""
      dated = [(calendar.timegm(day) if (day := published(entry)) else oldest, entry) for entry in feed.entries]
      entries = [entry for moment, entry in sorted(dated, key=lambda pair: -pair[0]) if moment >= oldest][:most]
      names = (" ".join(entry.get(key, "") for key in ("id" if "id" in entry else "title", "link")) for entry in entries)
      return {hashlib.sha256(ascii(name).encode()).hexdigest()[:10]: e for name, e in zip(names, entries, strict=True)}


  def item_of(entry: Any, category: str, images: set[str | None]) -> dict[str, str | None]:
      image, day, url = image_of(entry), published(entry), web_address(entry.get("link"))
      item = {
          "title": words(entry, "title", 200) or words(entry, "summary", 80) or "Untitled",
          "url": url,
          "summary": words(entry, "summary", 240),
          "category": category,
          "image": None if image in images else image,
          "source": url and url.split("/")[2][:200],
          "date": time.strftime("%Y-%m-%d", day) if day else None,
      }
      images.add(image)
      return item


  def main() -> None:
      context = json.loads(Path(os.environ["AUTO_CONTEXT"]).read_bytes())
      urls, seen = context["sources"], context["memory"].get("seen", [])
      if not urls:
          sys.exit("List the feeds' addresses under `sources`.")
      oldest = datetime.fromisoformat(context["until"]).timestamp() - int(os.environ["DAYS"]) * 86400
      per_feed = min(int(os.environ["PER_FEED"]), MOST_ITEMS // len(urls))
      with ThreadPoolExecutor(8) as pool:
          readings = {url: pool.submit(read_feed, url) for url in urls}

      items: list[dict[str, str | None]] = []
      images: set[str | None] = set()
      notes, current, passing = [], [], []
      for url, reading in readings.items():
          try:
              feed = reading.result()
          except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
              cause, may_pass = trouble(error)
              notes.append(f"{url[:300]} could not be read: {cause}.")
              print(notes[-1], file=sys.stderr)
              passing.append(may_pass)
              continue
          name, entries = words(feed.feed, "title", 60) or url[:60], recent(feed, oldest, MOST_SEEN // len(urls))
          unseen = [entry for key, entry in entries.items() if key not in seen and key not in current]
          print(f"{url}: {len(feed.entries)} entries, {len(unseen)} new", file=sys.stderr)
          items += [item_of(entry, name, images) for entry in unseen[:per_feed]]
          notes += [f"{name} has {len(unseen) - per_feed} more, which were left out."] * (len(unseen) > per_feed)
          current += list(entries)
      if len(passing) == len(urls):
          sys.exit(TRY_AGAIN if any(passing) else 1)

      memory = {"seen": list(dict.fromkeys(current + seen))[:MOST_SEEN]}
      Path(os.environ["AUTO_RESULT"]).write_text(json.dumps({"memory": memory, "metrics": {"unread": len(passing)}}))
      summary = f"{len(items)} new from {len(urls) - len(passing)} of {len(urls)} feeds." if items or passing else None
      print(json.dumps({"summary": summary, "empty": "Nothing new in your feeds.", "notes": notes[:100], "items": items}))


  if __name__ == "__main__":
      main()
