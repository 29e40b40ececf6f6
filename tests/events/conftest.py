import json

import pytest
from run.agents.fakes import Fake
from scheduling.clockwork import loopback


@pytest.fixture
def desk(make_desk):
    """Its committed rules are armed."""
    made = make_desk()
    made.git("config", "auto.trust", "committed")
    return made


@pytest.fixture
def claude(desk):
    return Fake(desk, "claude-code")


@pytest.fixture
def phone():
    """Where notifications arrive. `news()` gives all their texts."""
    with loopback() as site:
        site.url = f"json://someone:the-password@{site.address}/hook"
        site.news = lambda: [json.loads(body)["message"] for body in site.got]
        yield site
