import os
import signal
import socket
import subprocess
import sys
from dataclasses import replace

import psutil
import pytest
from integrations.forks.watching import watch_forks
from support import TALLY, until

NOW = "2030-01-07T09:05"
HOURLY = {"schedule": "0 * * * *", "wiki_targets": []}
HANGS_ONCE = (
    '[ -e "$OUTSIDE/pid" ] || { echo $$ > "$OUTSIDE/draft"; mv "$OUTSIDE/draft" "$OUTSIDE/pid"; sleep 90; }'
    "; echo fact >> wiki/topic.md"
)


def install(desk):
    return desk.json("schedule", "install", "temporal")["where"].split()[-1]


def findings(desk, **options):
    (status,) = desk.json("schedule", "status", exits=None, **options)
    return [(finding["code"], finding["slug"]) for finding in status["findings"]]


def start_worker(desk, *args, trusts=True):
    worker = desk.spawn("worker", *args, at=NOW, env={"AUTO_TRUST": "committed"} if trusts else {})
    while not (line := worker.stderr.readline()).startswith("Working for"):
        assert line.startswith("Warning"), line + worker.stderr.read()
    return worker


def stop(desk, worker):
    worker.terminate()
    return desk.wait(worker).stderr


def tick(server, name):
    """As the schedule would, but at a moment of the test's choosing."""
    return server.ask(lambda client: client.execute_workflow("mdauto-tick", id=os.urandom(4).hex(), task_queue=name))


def result(server, name, slug):
    return server.ask(lambda client: client.get_workflow_handle(f"{name}/run/{slug}").result())


def name_of(desk):
    return desk.json("schedule", "install", "temporal", "--print")["where"].split()[-1]


def hanging_script(desk):
    until((desk.outside / "pid").exists)
    return psutil.Process(int((desk.outside / "pid").read_text()))


def on_the_remote(desk):
    desk.git("fetch", "--quiet")
    return desk.git("log", "--grep=Auto-Run", "--format=%s", "origin/main").splitlines()


def test_one_schedule_serves_all_clones_and_is_audited(first, clone, server):
    from temporalio.client import ScheduleUpdate

    first.automation("anywhere", run=TALLY, **HOURLY)
    first.automation("pinned", run=TALLY, runtime="gpu", **HOURLY)
    second = clone()
    notes = watch_forks(second)
    name = install(first)
    assert findings(first) == [("scheduler-stopped", None)]

    def on_schedule(step):
        return server.ask(lambda client: step(client.get_schedule_handle(name)))

    worker = start_worker(second)
    on_schedule(lambda handle: handle.trigger())
    until(lambda: on_the_remote(first))
    assert findings(first) == [("no-worker", "pinned")]
    assert "anywhere: no-op" in until(lambda: "anywhere" in (line := worker.stderr.readline()) and line)
    stop(second, worker)
    assert first.tally() == 1

    def never(now):
        return ScheduleUpdate(
            replace(now.description.schedule, spec=replace(now.description.schedule.spec, intervals=[]))
        )

    on_schedule(lambda handle: handle.pause())
    on_schedule(lambda handle: handle.update(never))
    assert f"the schedule {name} was changed" in first.auto("audit", exits=None).stdout
    assert install(second) == name
    assert "is paused" in first.auto("schedule", "status", exits=1).stdout
    assert findings(first, env={"TEMPORAL_ADDRESS": ""}) == [("scheduler-unchecked", None)]
    assert second.json("schedule", "uninstall", "temporal") == {"removed": ["temporal"]}
    assert "has no schedule" in first.auto("schedule", "status", exits=1).stdout
    assert [note for note in notes() if note.startswith("FORKED")] == []


def test_a_worker_runs_only_what_is_approved_there_and_of_its_runtime(first, clone, server):
    where = 'echo "$AUTO_SLUG $HOME" >> "$OUTSIDE/where"'
    first.automation("anywhere", run=where, **HOURLY)
    first.automation("pinned", run=where, runtime="gpu", **HOURLY)
    first.automation("elsewhere", run=where, runtime="mac", **HOURLY)
    wary, name = clone(), name_of(first)
    wary_worker = start_worker(wary, "--runtime", "gpu", "--runtime", "mac", trusts=False)
    assert tick(server, name) == []

    # Even when it is handed a run, it passes that on.
    due = {"slug": "anywhere", "slot": "2030-01-07T09:00:00+00:00", "runtime": None, "dead_after": 60}
    server.ask(lambda client: client.start_workflow("mdauto-run", due, id=f"{name}/run/anywhere", task_queue=name))
    assert "anywhere: skipped (unapproved)" in wary_worker.stderr.readline()

    worker = start_worker(first, "--runtime", "GPU")
    until(lambda: "pinned" in tick(server, name))
    assert [result(server, name, slug)["status"] for slug in ("anywhere", "pinned")] == ["no-op", "no-op"]
    ran = sorted((first.outside / "where").read_text().splitlines())
    assert ran == [f"anywhere {first.home}", f"pinned {first.home}"]
    assert len(on_the_remote(first)) == 2
    stop(first, worker)
    stop(wary, wary_worker)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_a_run_ends_with_its_worker_and_moves_to_another(first, clone, server, ending):
    first.automation(run=HANGS_ONCE, sandbox=False, schedule="0 * * * *")
    second, name = clone(), name_of(first)
    doomed = start_worker(first, "--dead-after", "3s")
    assert tick(server, name) == ["task"]
    script = hanging_script(first)
    heir = start_worker(second)

    doomed.send_signal(ending)
    first.wait(doomed, exits=0 if ending == signal.SIGTERM else -ending)
    until(lambda: not script.is_running(), timeout=30)
    assert result(server, name, "task")["status"] == "promoted"
    assert "task: promoted" in stop(second, heir)

    until(lambda: first.git("log", "--grep=interrupted"))
    first.auto("sync", at=NOW)
    landed = sorted(first.json("history", at=NOW), key=lambda run: run["status"])
    assert [(run["status"], run["reason"]) for run in landed] == [("failed", "interrupted"), ("promoted", None)]
    assert len(on_the_remote(first)) == 2
    assert first.text("wiki/topic.md").count("fact\n") == 1


def test_a_worker_clears_up_after_a_killed_run_and_tries_again(first, server):
    first.automation(run=HANGS_ONCE, sandbox=False, schedule="0 * * * *")
    first.git("push", "--quiet", "origin", "main")
    name, worker = name_of(first), start_worker(first)
    tick(server, name)
    script = hanging_script(first)
    next(process for process in script.parents() if process.ppid() == worker.pid).kill()
    assert result(server, name, "task")["status"] == "promoted"
    assert not script.is_running()
    assert ["interrupted" in subject for subject in on_the_remote(first)] == [False, True]
    stop(first, worker)


def test_what_keeps_a_worker_from_starting_is_named(first):
    def refusal(*args, **env):
        return first.auto("worker", *args, env=env, exits=2).stderr

    assert "No Temporal server is named" in refusal(TEMPORAL_ADDRESS="")
    assert "nowhere" in refusal(TEMPORAL_NAMESPACE="nowhere")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "cannot be reached" in refusal(TEMPORAL_ADDRESS=f"127.0.0.1:{closed.getsockname()[1]}")
    (first.home / "temporal.toml").write_text('[profile.default]\napi_key = "hush\n')
    said = refusal(TEMPORAL_CONFIG_FILE=str(first.home / "temporal.toml"))
    assert "configuration cannot be read" in said and "hush" not in said
    assert "from 2s to 1d" in refusal("--dead-after", "1s")
    first.settings(timezone="UTC")
    assert "sync: {remote: origin}" in refusal()


def test_without_the_extra_only_temporal_is_refused(desk):
    desk.automation(run=TALLY, **HOURLY)
    without = "import sys; sys.modules['temporalio'] = None; from mdauto.cli.main import main; main()"

    def auto(*args):
        options = {"cwd": desk.root, "env": desk.env | {"AUTO_TRUST": "committed"}, "capture_output": True}
        return subprocess.run([sys.executable, "-c", without, *args], text=True, **options)

    assert "worker" in auto("--help").stdout
    assert (auto("run", "task", "--due").returncode, desk.tally()) == (0, 1)
    assert "pip install 'mdauto[temporal]'" in auto("worker").stderr
