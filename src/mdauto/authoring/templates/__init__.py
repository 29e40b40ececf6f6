"""Ready-made automations. Each is one data file in `library/`."""
