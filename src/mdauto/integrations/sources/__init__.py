"""The detection of what changed in an automation's sources, by content. Nothing here stores anything."""

from mdauto.integrations.sources.changes import look
from mdauto.integrations.sources.classify import is_watchable
from mdauto.integrations.sources.model import ScanResult, Unreadable

__all__ = ["ScanResult", "Unreadable", "is_watchable", "look"]
