"""The Python API."""

import signal
import subprocess
import sys

from support import ADD_FACT, GATE, PAGE


def start(desk, program):
    argv = [sys.executable, "-W", "error", "-c", program]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    desk.started.append(subprocess.Popen(argv, cwd=desk.root, env=desk.env, start_new_session=True, **pipes))
    return desk.started[-1]


def test_the_python_api_lists_runs_and_refuses(desk):
    desk.automation(run=ADD_FACT)
    program = """
import mdauto
workspace = mdauto.open_workspace("wiki")
assert [each["slug"] for each in workspace.list()] == ["task"]
assert workspace.run("task", dry_run=True).commit is None
run = workspace.run("task", key="once")
assert workspace.run("task", key="once").run == run.run
assert [each.run for each in workspace.history("task")] == [run.run]
try:
    workspace.run("tsak")
except mdauto.AutoError as error:
    print(run.status, *run.changed, error.fix)
"""
    assert start(desk, program).communicate() == (f"promoted {PAGE} Did you mean task?\n", "")
    assert desk.uncommitted() == []


def test_the_list_and_the_audit_are_plain_data(desk):
    desk.automation(run=ADD_FACT, schedule="daily")
    desk.run()
    program = """
import mdauto, yaml
workspace = mdauto.open_workspace()
listed, audit = yaml.safe_load(yaml.safe_dump([workspace.list(), workspace.audit()]))
print(listed[0]["last_status"], audit["automations"][0]["freshness"])
"""
    assert start(desk, program).communicate() == ("promoted fresh\n", "")


def test_ctrl_c_reaches_the_caller_once_the_run_is_recorded(desk):
    desk.automation(run=f"{ADD_FACT}; {GATE}")
    program = """
import mdauto
workspace = mdauto.open_workspace()
try:
    workspace.run("task")
except KeyboardInterrupt:
    print([each.verdict for each in workspace.history()])
"""
    process = start(desk, program)
    desk.await_gate()
    process.send_signal(signal.SIGINT)
    assert process.communicate() == ("['failed (interrupted)']\n", "")


def test_threads_run_at_once_and_the_caller_is_never_forked(desk):
    for slug in "abc":
        desk.automation(slug, run=f"echo {slug} > wiki/{slug}.md", wiki_targets=["wiki/"])
    program = """
import os, mdauto
from concurrent.futures import ThreadPoolExecutor
os.register_at_fork(before=lambda: print("forked"))
with ThreadPoolExecutor() as pool:
    print(*(run.status for run in pool.map(mdauto.open_workspace().run, "abc")))
"""
    assert start(desk, program).communicate() == ("promoted promoted promoted\n", "")


def test_an_invalid_contract_is_refused_with_its_problems_and_text_stays_text(desk):
    desk.put("automations/bad.md", "---\nshedule: daily\n---\nWork.\n")
    desk.automation(run="true")
    program = """
import mdauto
print(mdauto.open_workspace().run("task", key="--help").key)
try:
    mdauto.open_workspace().run("bad")
except mdauto.AutoError as error:
    print(*(f"{each['file']}:{each['line']}" for each in error.to_json()["problems"]))
"""
    assert start(desk, program).communicate() == ("--help\nautomations/bad.md:2\n", "")
