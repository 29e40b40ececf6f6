"""Thin wrappers that make a scheduler call `auto`. A scheduler's module is imported only when it is used."""

from mdauto.scheduling.backends.scheduler import Trouble
from mdauto.scheduling.backends.status import Installed, installed, scheduler_environment, troubles

__all__ = ["Installed", "Trouble", "installed", "scheduler_environment", "troubles"]
