"""`auto run wiki-health` beside `lychee --offline`, on a generated vault. See docs/reference/performance.md."""

import argparse
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from speed import AUTO, Sample

PROSE = "The survey of the *old* bridge found that its piers had moved, and `nobody` could say when. "
CONTRACT = "---\nuses: wiki-health\nwiki_targets: [wiki/health.md]\n---\n"


def page(number: int, pages: int, web_links: int) -> str:
    """About 2 KB, with ten links, half of them wikilinks and half to headings. One in 100 has a dead one too."""
    pick = random.Random(number).randrange
    parts = [f"---\ntitle: Page {number}\ntags: [survey, bridge]\n---\n# Page {number}\n"]
    for part in range(5):
        named, linked = pick(pages), pick(pages)
        by_name, by_path = (f"#Part {pick(5)}", "") if part % 2 else ("", f"#part-{pick(5)}")
        links = f"See [[p{named}{by_name}]] and [this](../f{linked % 60}/p{linked}.md{by_path})."
        parts.append(f"## Part {part}\n\n{PROSE * 4}\n\n- {links}\n")
    parts += [f"- [Source {each}](https://example.org/papers/{number}/{each})" for each in range(web_links)]
    return "\n".join(parts) + ("\n[gone](gone.md)\n" if number % 100 == 0 else "")


def timed(sample: Sample, argv: Sequence[str], ok: Sequence[int] = (0,)) -> float:
    time.sleep(0.3)  # a landing keeps git's index locked for a moment
    started = time.perf_counter()
    done = subprocess.run(argv, cwd=sample.root, env=sample.env, capture_output=True, text=True, check=False)
    if done.returncode not in ok:
        raise SystemExit(done.stdout + done.stderr)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=6000)
    parser.add_argument("--web-links", type=int, default=30, help="on each page; neither program follows them")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--lychee", default=shutil.which("lychee"), required=not shutil.which("lychee"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as base:
        sample = Sample(Path(base), 0)
        files = {f"wiki/f{n % 60}/p{n}.md": page(n, options.pages, options.web_links) for n in range(options.pages)}
        for path, text in (files | {"automations/wiki-health.md": CONTRACT, "wiki/.obsidian/app.json": "{}"}).items():
            (sample.root / path).parent.mkdir(parents=True, exist_ok=True)
            (sample.root / path).write_text(text)
        sample.call(("sh", "-ec", "git add --all; git commit --quiet --message Pages"))
        sample.call(("git", "tag", "start"))
        health = (AUTO, "run", "wiki-health")
        lychee = (options.lychee, "--offline", "--no-progress", "wiki")
        thorough = (*lychee, "--include-fragments", "--include-wikilinks", "--base-url", f"{sample.root}/wiki")
        times: dict[str, list[float]] = {}
        for _ in range(options.rounds):
            time.sleep(1.1)  # until then, git cannot trust the files' times
            sample.call(("git", "reset", "--hard", "start"))
            for learnt in (sample.root / ".git/auto", Path(sample.env["HOME"], ".cache")):
                shutil.rmtree(learnt, ignore_errors=True)
            sample.call(("sh", "-ec", "git status; sync"))
            times.setdefault("wiki-health, the first time", []).append(timed(sample, health))
            times.setdefault("lychee --offline", []).append(timed(sample, lychee, (0, 2)))
        for number in range(options.rounds):
            time.sleep(0.3)
            sample.call(("sh", "-ec", f"echo '[[new {number}]]' >> wiki/f1/p1.md; git commit --quiet -am Edit"))
            times.setdefault("wiki-health, after one edit", []).append(timed(sample, health))
            times.setdefault("lychee --offline", []).append(timed(sample, lychee, (0, 2)))
            times.setdefault("lychee, with headings and wikilinks", []).append(timed(sample, thorough, (0, 2)))
        print((sample.root / "wiki/health.md").read_text().split("\n\n")[1])
        for name, taken in times.items():
            print(f"{name:40} {statistics.median(taken):6.2f} s")


if __name__ == "__main__":
    main()
