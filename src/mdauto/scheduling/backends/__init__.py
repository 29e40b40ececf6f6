"""Scheduler backends, which make a scheduler call `auto`. `registry.py` lists them."""

from mdauto.scheduling.backends.status import agent_faults, findings, installed, scheduler_environment

__all__ = ["agent_faults", "findings", "installed", "scheduler_environment"]
