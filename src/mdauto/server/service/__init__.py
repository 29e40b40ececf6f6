"""The service layer. It holds every rule about roles and approval, and REST, the dashboard and MCP only translate.

The functions take a fresh `Workspace` and a `Caller`, are safe in any thread, and refuse with an `AutoError`:

- `automations`: list, read, check, create, update, delete, pause and resume
- `starting`: start a run, or begin and finish one that an agent drives
- `runs`: read, list, wait for and stop runs, and read their attachments
- `reports` and `wiki`: the latest reports, and the pages that they link to
- `decisions`: accept, reject, undo and approve
- `creating`: write one from a template or a few fields
- `building`: have an automation built from a sentence
- `oversight`: the audit, the inbox, events and dead letters
- `tokens` and `webhooks`: who may call
"""

from mdauto.server.service.caller import Caller
from mdauto.server.service.errors import Conflict, Forbidden, NotFound, TooLarge, Unauthenticated

__all__ = ["Caller", "Conflict", "Forbidden", "NotFound", "TooLarge", "Unauthenticated"]
