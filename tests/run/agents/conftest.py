import pytest
from run.agents.fakes import Fake


@pytest.fixture
def claude(desk):
    return Fake(desk, "claude-code")


@pytest.fixture
def codex(desk):
    return Fake(desk, "codex")


@pytest.fixture
def opencode(desk):
    return Fake(desk, "opencode")
