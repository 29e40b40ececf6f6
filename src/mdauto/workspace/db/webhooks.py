"""The webhook deliveries that must be recognised as replays for longer than their events are kept."""

from mdauto.workspace.db.facts import Facts

DELIVERED = Facts[bool]("delivered/")  # by the id of the delivery's event
