import pytest
from integrations.channels.mail_service import MailService
from integrations.channels.mailbox_helpers import ALL_MAIL, Reader


@pytest.fixture(scope="module")
def shared_service(tmp_path_factory):
    with MailService(tmp_path_factory.mktemp("mail"), extra_config=ALL_MAIL) as service:
        yield service


@pytest.fixture
def service(shared_service):
    shared_service.outbox.envelopes.clear()
    shared_service.outbox.answers.clear()
    with shared_service.mailbox() as box:
        for folder in box.folder.list():
            box.folder.set(folder.name)
            if uids := box.uids():
                box.delete(uids)
    return shared_service


@pytest.fixture
def reader(service):
    return Reader(service)
