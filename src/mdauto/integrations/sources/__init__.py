"""What changed in an automation's sources, by content. Nothing here stores anything."""

from mdauto.integrations.sources.looking import look
from mdauto.integrations.sources.model import Looked, Unreadable
from mdauto.integrations.sources.naming import is_watchable

__all__ = ["Looked", "Unreadable", "is_watchable", "look"]
