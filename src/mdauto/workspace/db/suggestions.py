"""The suggestions that the person has dismissed."""

from mdauto.workspace.db.facts import Facts

DISMISSED = Facts[list[str]]("suggestions/dismissed/")  # the pages or the slug that each was about, by its id
