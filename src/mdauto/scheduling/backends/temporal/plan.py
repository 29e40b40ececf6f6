"""The schedule's terms. They name no automation, so no edit of a contract needs a reinstall."""

from datetime import timedelta

TICK = "mdauto-tick"
EVERY = timedelta(minutes=1)
OFFSET = timedelta(seconds=2)  # a worker whose clock is a little behind still sees the minute's slots
# Contracts have their own `catch_up`, so one tick makes up for any number that were missed.
CATCH_UP = timedelta(minutes=1)
# Ticks may overlap, so that a slow worker delays no other. This bounds how many are open.
TICK_TIMEOUT = timedelta(minutes=3)
