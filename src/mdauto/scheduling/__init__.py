"""Running automations by the clock: what is approved, paused and due, and the backends that call `auto tick`."""
