"""Nothing here can connect: the exchange is replaced by one that fails the test."""

import pytest

from mdauto.integrations.http import sending
from mdauto.integrations.http.addresses import checked_addresses
from mdauto.integrations.http.calls import Call, HttpFailed
from mdauto.integrations.http.sending import send

PUBLIC = "93.184.216.34"


@pytest.fixture(autouse=True)
def no_connections(monkeypatch):
    def exchange(*_):
        raise AssertionError("the guard let a request through")

    monkeypatch.setattr(sending, "_exchange", exchange)


def resolving_to(*addresses):
    return lambda host, port, **_: [(0, 0, 0, "", (address, port)) for address in addresses]


@pytest.mark.parametrize(
    "address",
    [
        *("10.0.0.1", "127.0.0.1", "169.254.0.1", "100.64.0.1", "224.0.0.1", "0.0.0.0", "192.0.0.100"),
        *("::", "::1", "fe80::1%1", "fc00::1", "fec0::1", "ff0e::1"),
        *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "2001::1", "2600::5efe:a00:1"),
    ],
)
def test_one_private_address_spoils_them_all(address):
    with pytest.raises(HttpFailed, match="not a public one"):
        send(
            Call("GET", "http://a.test/", {}, None), allowed_hosts=["a.test:81"], resolve=resolving_to(PUBLIC, address)
        )


@pytest.mark.parametrize("host", ["127.1", "2130706433", "0x7f.1", "0177.0.0.1", "0", "[::ffff:7f00:1]"])
def test_numeric_spellings(host):
    with pytest.raises(HttpFailed, match=r"not a public one|malformed"):
        send(Call("GET", f"http://{host}/", {}, None), allowed_hosts=[], resolve=resolving_to(PUBLIC))


@pytest.mark.parametrize(
    ("address", "allowed"),
    [(PUBLIC, []), ("2600::1", []), (f"64:ff9b::{PUBLIC}", []), ("10.0.0.1", ["A.test"]), ("::1", ["a.test:80"])],
)
def test_public_and_allowed_addresses_pass(address, allowed):
    assert len(checked_addresses("a.test", 80, allowed, resolving_to(address))) == 1


def test_an_unknown_host():
    with pytest.raises(HttpFailed, match="not found"):
        send(Call("GET", "http://a.test/", {}, None), allowed_hosts=[], resolve=resolving_to())
