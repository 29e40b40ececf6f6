"""What the dashboard's overview costs over HTTP, with 200 scheduled automations and 20,000 runs."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import psutil

AUTO = str(Path(sys.executable).with_name("auto"))
AUTOMATIONS, DAYS = 200, 100
# Approves through the library, since `auto approve` would prove each script with a run.
APPROVE = """
from pathlib import Path
from mdauto import clock
from mdauto.scheduling import approval
from mdauto.workspace.workspace import Workspace
workspace = Workspace(Path.cwd())
for contract in workspace.catalog.valid():
    approval.grant(workspace, contract, approval.subject(workspace, contract), clock.now())
"""


def commits() -> Iterator[dict[str, str]]:
    """Yield each commit's files.

    Each automation ran daily, and is due in about twelve hours. One run in forty failed.
    """
    newest, state, log = datetime.now(UTC).replace(microsecond=0) - timedelta(hours=12), {}, []
    yield {
        f"automations/job-{n}.md": f"---\nschedule: '{n % 60} {newest.hour} * * *'\ntags: [group-{n % 8}]\n"
        f"wiki_targets: wiki/p{n}.md\nrun: echo $AUTO_RUN >> wiki/p{n}.md\n---\n"
        for n in range(AUTOMATIONS)
    } | {f"wiki/p{n}.md": f"# Page {n}\n" for n in range(AUTOMATIONS)}
    for number in range(AUTOMATIONS * DAYS):
        day, n = divmod(number, AUTOMATIONS)
        at, run = newest.replace(minute=n % 60) - timedelta(days=DAYS - 1 - day), f"a{number:011x}"
        status = "failed" if (day + n) % 40 == 0 else "promoted" if (day + n) % 3 else "no-op"
        receipt = {"version": 1, "run": run, "slug": f"job-{n}", "agent": "script", "status": status, "attempts": 1}
        receipt |= {"started": at.isoformat(), "finished": (at + timedelta(seconds=40)).isoformat()}
        receipt |= {"summary": "Added a line.", "because": "Because it was due.", "cost_usd": 0.02}
        header = "".join(f"{key}: {json.dumps(value)}\n" for key, value in receipt.items())
        yield {f"outputs/{at:%Y-%m-%d}/job-{n}/script.md": f"---\n{header}---\n\n" + "A line of the report.\n" * 40}
        state[f"job-{n}"] = {"last_run_id": run}
        log.append(f"## [{at:%Y-%m-%d}] automation | Job {n}\n\n- Status: {status}\n- Output: run `{run}`\n\n")
    yield {
        "state.json": json.dumps({"version": 1, "automations": state}),
        "wiki/log.md": "".join(log),
        "AGENTS.md": "".join(f"- `{slug}`\n" for slug in state),
    }


def build(root: Path, env: dict[str, str]) -> None:
    stream = "".join(
        "commit refs/heads/main\ncommitter bench <bench> 1600000000 +0000\ndata 0\n"
        + "".join(f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items())
        for files in commits()
    )
    root.mkdir()
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main"], cwd=root, env=env, check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=root, env=env, input=stream.encode(), check=True)
    for argv in (["git", "reset", "--hard"], [AUTO, "history"], [sys.executable, "-c", APPROVE]):
        subprocess.run(argv, cwd=root, env=env, check=True, capture_output=True)


def measure(name: str, client: httpx.Client, server: psutil.Process, rounds: int, before: Callable[[], object]) -> None:
    """Print the median times of the overview. CPU time is the server's and that of the git commands it waited for."""
    wall, cpu = [], []
    for _ in range(rounds):
        before()
        started, used = time.perf_counter(), sum(server.cpu_times()[:4])
        page = client.get("/").raise_for_status().text
        wall.append(time.perf_counter() - started)
        cpu.append(sum(server.cpu_times()[:4]) - used)
        assert f"job-{AUTOMATIONS - 1}" in page and "Its last run failed" in page
    print(f"{name:40}{statistics.median(wall) * 1000:6.0f} ms wall{statistics.median(cpu) * 1000:6.0f} ms CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as base:
        root, env = Path(base, "notes"), {"PATH": os.defpath, "HOME": base, "TZ": "UTC", "LANG": "C.UTF-8"}
        build(root, env)
        serve = [AUTO, "serve", "--port", "0"]
        with subprocess.Popen(serve, cwd=root, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            try:
                assert process.stdout
                link = next(m for line in process.stdout if (m := re.search(r"(http://[^/]+)/\S+", line.decode())))
                with httpx.Client(base_url=link[1], timeout=120, trust_env=False) as client:
                    client.get(link[0])
                    server = psutil.Process(process.pid)

                    def land_a_run() -> None:
                        subprocess.run([AUTO, "run", "job-0"], cwd=root, env=env, check=True, capture_output=True)
                        time.sleep(2)  # the server's own tick answers the commit first

                    measure("overview, first after the start", client, server, 1, lambda: time.sleep(10))
                    measure("overview", client, server, rounds, lambda: time.sleep(0.2))
                    measure("overview, after a run has landed", client, server, rounds, land_a_run)
            finally:
                process.terminate()


if __name__ == "__main__":
    main()
