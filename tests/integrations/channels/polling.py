"""Using a channel as the event engine does: opened anew each time, with what it keeps stored as JSON."""

import json
import os
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from mdauto.integrations.channels import open_channel
from mdauto.integrations.channels.protocol import ChannelError


@contextmanager
def serving(service_class, folder):
    direct = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    with patch.dict(os.environ, direct, clear=True), service_class(folder) as service:
        yield service


def stored(value):
    return json.loads(json.dumps(value))


class Poller:
    def __init__(self, service, **settings):
        self.service, self.settings = service, service.settings | settings
        self.cursor = stored(self.open().poll(None).cursor)

    def open(self):
        return open_channel(self.service.kind, self.settings, self.service.secrets.__getitem__)

    def poll(self):
        polled = self.open().poll(self.cursor)
        self.cursor = stored(polled.cursor)
        return polled

    def pages(self):
        pages = [self.poll()]
        while pages[-1].has_more:
            assert len(pages) < 50, "The cursor does not move."
            pages.append(self.poll())
        return [page.items for page in pages]

    def news(self):
        return [item for page in self.pages() for item in page]

    def receive(self, text="Hello", **fields):
        self.service.arrive(text, **fields)
        [item] = self.news()
        return item

    def act(self, action, item=None, **arguments):
        self.open().act(action, item and stored(item.ref), arguments)

    def answer(self, item, text):
        self.act("comment" if item.kind == "board" else "reply", item, text=text)


def failure(call, *arguments, **named):
    with pytest.raises(ChannelError) as caught:
        call(*arguments, **named)
    return caught.value
