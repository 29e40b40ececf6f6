"""The `auto` command: parse, call, render."""

import gc

gc.set_threshold(200_000)  # before click is imported: a command is over before collecting would pay
