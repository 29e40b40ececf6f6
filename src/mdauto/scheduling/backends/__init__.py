"""Scheduler backends, which make a scheduler call `auto`. `registry.py` lists them."""

from mdauto.scheduling.backends.status import findings, installed, scheduler_environment

__all__ = ["findings", "installed", "scheduler_environment"]
