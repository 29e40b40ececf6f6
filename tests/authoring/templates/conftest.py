import pytest
from authoring.templates.local_site import local_site


@pytest.fixture
def site():
    with local_site() as site:
        yield site


@pytest.fixture
def make(desk):
    """Make the automation `task` from a template. It is not retried, so that an outage takes no time."""

    def make(template, **answers):
        pairs = [
            (key, one) for key, given in answers.items() for one in (given if isinstance(given, list) else [given])
        ]
        desk.auto("new", "task", "--template", template, *(f"--set={key}={value}" for key, value in pairs))
        desk.put("automations/task.md", desk.text("automations/task.md").replace("---\n", "---\nretries: 0\n", 1))
        desk.commit()

    return make
