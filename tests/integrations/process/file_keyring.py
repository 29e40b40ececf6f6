"""Keyring backends for tests, chosen with PYTHON_KEYRING_BACKEND."""

import os
import signal
from pathlib import Path

from keyring.backend import KeyringBackend
from keyring.errors import KeyringLocked


class Working(KeyringBackend):
    priority = 1

    def file(self, service, name):
        print("a backend may chatter", end="")
        return Path.home() / f"keyring-{service}-{name}"

    def get_password(self, service, name):
        file = self.file(service, name)
        return file.read_bytes().decode() if file.exists() else None

    def set_password(self, service, name, value):
        self.file(service, name).write_bytes(value.encode())

    def delete_password(self, service, name):
        self.file(service, name).unlink()


class Locked(Working):
    def file(self, service, name):
        raise KeyringLocked("Failed to unlock the collection!")

    def set_password(self, service, name, value):
        raise KeyringLocked(f"Cannot store {value}")


class Hanging(Working):
    def file(self, service, name):
        signal.pause()


class Crashing(Working):
    def file(self, service, name):
        os._exit(1)
