import pytest
from authoring.templates.local_site import local_site


@pytest.fixture
def site():
    with local_site() as site:
        yield site
