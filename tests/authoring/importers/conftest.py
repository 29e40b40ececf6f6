import pytest

from mdauto.authoring.importers import discovery, importer
from mdauto.workspace.workspace import Workspace


@pytest.fixture
def bring(desk):
    """Save a file outside the workspace and import it. Gives each result with the contract that it made, if any."""

    def bring(name, content, **options):
        file = desk.outside / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        workspace = Workspace(desk.root)
        results = importer.import_all(workspace, discovery.at(file), **options)
        contracts = workspace.catalog.all()
        return [(result, contracts.get(result.slug)) for result in results]

    return bring
