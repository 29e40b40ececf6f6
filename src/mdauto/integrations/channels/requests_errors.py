"""The translation of the errors of `requests`, on which the Telegram and Twilio libraries are built."""

from collections.abc import Iterator
from contextlib import contextmanager

from requests import RequestException
from urllib3.exceptions import ConnectTimeoutError, ProxyError

from mdauto.integrations import tls
from mdauto.integrations.channels.web_service import WebService


@contextmanager
def translate_errors(service: WebService, *, sending: bool) -> Iterator[None]:
    """Turn a failure of `requests` inside the block into a ChannelError. `sending` marks a write."""
    try:
        yield
    except RequestException as error:
        # A ConnectionError is also raised for a connection lost after the request went out; its reason tells which.
        reason = getattr(error.args[0], "reason", None) if error.args else None
        if isinstance(reason, ConnectTimeoutError | ProxyError) or tls.distrust(error):
            raise service.unreachable(error) from None
        raise service.no_answer(type(error).__name__, sending=sending) from None
    except ValueError:
        raise service.no_answer("it was not JSON", sending=sending) from None
