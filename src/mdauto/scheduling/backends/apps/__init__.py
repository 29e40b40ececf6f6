"""The desktop apps of Codex and Claude, which keep one scheduled task for each automation."""
