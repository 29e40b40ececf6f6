"""Rules: `triggers` collect events, `routing` finds the rules that they fire, and `runner` performs the `actions`."""
