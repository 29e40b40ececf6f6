import json
import os
import signal

import pytest
from scheduling.clockwork import loopback
from support import Desk
from workspace.sync.fleet import Fleet

# Under nohup or `&` these are ignored, and so they would be by every process that a test sends them to.
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Run a sample of each package's tests.")


def pytest_collection_modifyitems(config, items):
    """`--quick` keeps one case of each test that needs no files, and of each package the first test that does."""
    if not config.getoption("--quick"):
        return
    kept, left, sampled = [], [], set()
    for item in items:
        needs_files = not {"tmp_path", "tmp_path_factory"}.isdisjoint(item.fixturenames)
        group = item.nodeid.partition("::")[0].split("/")[1] if needs_files else item.nodeid.partition("[")[0]
        is_left = item.get_closest_marker("slow") or group in sampled or hasattr(item.function, "hypothesis")
        (left if is_left else kept).append(item)
        sampled |= set() if is_left else {group}
    config.hook.pytest_deselected(items=left)
    items[:] = kept


def pytest_xdist_auto_num_workers(config):
    """Most tests spend half of their time waiting for a process. A quick run spends most of it on starting workers."""
    return min((1 if config.getoption("--quick") else 2) * (os.cpu_count() or 1), 16)


@pytest.fixture
def make_desk(tmp_path):
    desks = []

    def make(**options):
        desks.append(Desk(tmp_path / str(len(desks)), **options))
        return desks[-1]

    yield make
    for each in desks:
        each.clear()


@pytest.fixture
def desk(make_desk):
    return make_desk()


@pytest.fixture
def phone():
    """Where notifications arrive. `news()` gives their texts since it was last asked."""
    with loopback() as site:
        site.url = f"json://someone:the-password@{site.address}/hook"
        site.news = lambda: [json.loads(site.got.pop(0))["message"] for _ in list(site.got)]
        yield site


@pytest.fixture
def make_fleet(make_desk, tmp_path):
    return lambda **options: Fleet(make_desk, tmp_path / "remote.git", **options)


@pytest.fixture
def fleet(make_fleet):
    return make_fleet()
