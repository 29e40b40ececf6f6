"""A stand-in on loopback for each web service.

Each is a context manager with `kind`, `settings`, `secrets`, `sender`, `arrive()`, `sent()` and `outage()`.
"""

from integrations.channels.chat_services import SlackService, SmsService, TelegramService
from integrations.channels.github_service import GithubService

__all__ = ["GithubService", "SlackService", "SmsService", "TelegramService"]
