"""Jobs: work that a server hands to `auto work`. Landing forks and catches signals, which no thread of it may do."""

import fcntl
import os
import subprocess
import threading
import time
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Any, TypedDict

from mdauto import damage, files, locks
from mdauto.errors import AutoError
from mdauto.run import subcommand
from mdauto.server.service import errors
from mdauto.server.service.caller import Caller
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

REQUEST_FILE, RESULT_FILE, _ALIVE_FILE = "order.json", "result.json", "alive"
_MAX_AT_ONCE = 32
_KEPT_SECONDS = 86400
_REFUSALS = {kind.__name__: kind for kind in (errors.Forbidden, errors.NotFound, errors.Conflict)}
_started: set["subprocess.Popen[bytes]"] = set()


class Task(StrEnum):
    """What a job does. `worker` has the function for each."""

    RUN = "run"
    BEGIN = "begin"
    FINISH = "finish"
    RECOVER = "recover"
    ACCEPT = "accept"
    REJECT = "reject"
    UNDO = "undo"
    APPROVE = "approve"
    DECIDE_ACTIONS = "decide-actions"
    RETRY = "retry"


class Request(TypedDict):
    """A job's request file, as it is read back."""

    task: str
    caller: list[Any]  # the fields of a Caller
    arguments: dict[str, Any]


def read_request(workspace: Workspace, job: str) -> Request | None:
    """Return what a job was asked to do, or None if there is no such job."""
    return damage.load(folder(workspace, job) / REQUEST_FILE, damage.Kind.JOB, _request)


def _request(data: Any) -> Request:
    request = Request(task=data["task"], caller=list(data["caller"]), arguments=dict(data["arguments"]))
    Caller(*request["caller"])
    if request["task"] == Task.RUN:
        damage.shaped(Receipt.from_json(request["arguments"]["ticket"]), Receipt)
    return request


def _result(data: Any) -> dict[str, Any]:
    return {key: data[key] for key in (("refusal", "message", "fix") if "refusal" in data else ("value",))}


def folder(workspace: Workspace, job: str = "") -> Path:
    """Return a job's folder, or without `job` the folder that holds them all."""
    return workspace.local / "jobs" / job


def new_id() -> str:
    return os.urandom(6).hex()


def is_alive(workspace: Workspace, job: str) -> bool:
    """Return whether the job's process has not yet ended."""
    return locks.is_held(folder(workspace, job) / _ALIVE_FILE)


def launch(workspace: Workspace, caller: Caller, job: str, task: Task, **arguments: Any) -> "subprocess.Popen[bytes]":
    """Start a job's process, and return without waiting for it."""
    if len(_started) >= _MAX_AT_ONCE:
        raise errors.Conflict(f"{_MAX_AT_ONCE} runs and decisions are under way already.", "Try again later.")
    home = folder(workspace, job)
    home.mkdir(parents=True)
    with (home / _ALIVE_FILE).open("wb") as alive:
        # The child inherits the lock, so the job is alive from before it can be seen until its process ends.
        fcntl.flock(alive, fcntl.LOCK_EX)
        files.save_json(home / REQUEST_FILE, {"task": task, "caller": caller, "arguments": arguments})
        process = subcommand.start(
            workspace.root,
            ["work", job],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[alive.fileno()],
            start_new_session=True,
        )
    _started.add(process)
    threading.Thread(target=_reap, args=[process], daemon=True).start()
    return process


def _reap(process: "subprocess.Popen[bytes]") -> None:
    process.wait()
    _started.discard(process)


def call(workspace: Workspace, caller: Caller, task: Task, *, timeout: float | None = None, **arguments: Any) -> Any:
    """Run a job, and return its value or raise its refusal. After `timeout` it goes on alone, and this gives None."""
    _delete_unread_results(workspace)
    job = new_id()
    try:
        launch(workspace, caller, job, task, **arguments).wait(timeout)
    except subprocess.TimeoutExpired:
        return None
    result = damage.load(folder(workspace, job) / RESULT_FILE, damage.Kind.JOB, _result)
    files.remove(folder(workspace, job))
    if result is None:
        raise errors.Conflict("Its process ended before it answered.", "See what was done in `auto history`.")
    if "refusal" in result:
        raise _REFUSALS.get(result["refusal"], AutoError)(result["message"], result["fix"])
    workspace.history.refresh()
    return result["value"]


def _delete_unread_results(workspace: Workspace) -> None:
    with suppress(FileNotFoundError):  # its caller came for it just now
        for result in folder(workspace).glob(f"*/{RESULT_FILE}"):
            if time.time() - result.stat().st_mtime > _KEPT_SECONDS:
                files.remove(result.parent)


def interrupt_all() -> None:
    """End the jobs that this process started, and wait for them. Their runs are recorded as interrupted."""
    going = list(_started)
    for process in going:
        process.terminate()
    for process in going:
        process.wait()
