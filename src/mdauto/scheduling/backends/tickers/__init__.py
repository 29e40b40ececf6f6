"""The schedulers of the operating system, which start `auto tick` every minute: cron, launchd and systemd."""
