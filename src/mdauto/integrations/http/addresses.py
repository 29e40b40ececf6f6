"""Which addresses a request may go to."""

import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

from mdauto.integrations.http.calls import HttpFailed

Resolver = Callable[..., Sequence[Any]]

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
_ISATAP_MARKS = (b"\x00\x00\x5e\xfe", b"\x02\x00\x5e\xfe")
# Special ranges that some versions of Python take for global. 2002::/16 and 2001::/23 tunnel IPv4.
_SPECIAL = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20")))


def checked_addresses(host: str, port: int, allowed_hosts: Sequence[str], resolve: Resolver) -> list[str]:
    """Return a host's addresses. Raises HttpFailed if any is not public, unless the host is allowed."""
    addresses = _addresses_of(host, port, resolve)
    if not _is_allowed(host, port, allowed_hosts):
        for address in addresses:
            if not _is_public(address):
                raise HttpFailed(
                    f"{host} is refused: its address, {address}, is not a public one.",
                    f"If you trust it, add {_bracketed(host)}:{port} to `http_allow` in auto.yaml.",
                )
    return [str(address) for address in addresses]


def _addresses_of(host: str, port: int, resolve: Resolver) -> list[IPv4Address | IPv6Address]:
    with suppress(ValueError):
        return [ip_address(host)]
    with suppress(OSError, ValueError):  # spellings such as 127.1, 0x7f000001 and 2130706433
        return [IPv4Address(socket.inet_aton(host))]
    with suppress(OSError, ValueError):
        if found := resolve(host, port, type=socket.SOCK_STREAM):
            return list(dict.fromkeys(ip_address(entry[4][0]) for entry in found))
    raise HttpFailed(f"The host {host} was not found.", "Check the URL and the network.")


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if address in _NAT64:  # how a network with only IPv6 reaches every IPv4 host
        return _is_public(IPv4Address(address.packed[-4:]))
    if address.version == 6 and (address not in _GLOBAL_UNICAST or address.packed[8:12] in _ISATAP_MARKS):
        return False
    return address.is_global and not address.is_multicast and not any(address in network for network in _SPECIAL)


def _is_allowed(host: str, port: int, allowed_hosts: Sequence[str]) -> bool:
    name = host.lower().rstrip(".")
    # Without brackets, an IPv6 address and a port would read as another address.
    spellings = {name, _bracketed(name), f"{_bracketed(name)}:{port}"}
    return any(entry.lower().rstrip(".") in spellings for entry in allowed_hosts)


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host
