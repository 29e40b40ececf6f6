"""The table of commands: the module that has each, and where `auto --help` lists it."""

from importlib import import_module

import click

# A module is imported only when one of its commands is called. In it, the function is `<name>_command`.
_MODULES = {
    "init": "init",
    "contracts": "list validate prompt schema",
    "new": "new templates",
    "rename": "rename remove",
    "build": "build repair",
    "import_jobs": "import suggest",
    "run": "run stop compare continue",
    "begin": "begin finish",
    "review": "history show",
    "decide": "accept reject undo",
    "blame": "blame",
    "approve": "approve next",
    "pause": "pause resume",
    "tick": "tick due watch",
    "schedule": "schedule",
    "events": "emit backtest senders drain fire",
    "dead_letters": "dead-letters",
    "audit": "audit inbox report notify",
    "serve": "serve mcp work",
    "token": "token",
    "sync": "sync merge-ledger",
    "worker": "worker",
    "maintenance": "index rebuild prune",
    "secret": "secret",
    "completion": "completion",
}
_MODULE_OF = {name: module for module, names in _MODULES.items() for name in names.split()}

SECTIONS = {
    "Start here": "init new run approve audit",
    "Write automations": "list templates validate prompt build repair import rename remove",
    "Review": "inbox history show accept reject undo blame report serve",
    "Run unattended": "schedule next pause resume stop",
}
# These get one line of the help each.
_MORE = {
    "agents": "compare continue begin finish mcp secret",
    "events, channels, machines": "emit backtest dead-letters senders sync worker token",
    "ticks": "tick due watch",
    "upkeep": "index rebuild prune suggest schema completion",
}
# What other tools call the same thing.
_SYNONYMS = {
    "status": "audit",
    "doctor": "audit",
    "check": "validate",
    "ls": "list",
    "log": "history",
    "logs": "history",
    "diff": "show",
    "add": "new",
    "create": "new",
    "mv": "rename",
    "rm": "remove",
    "delete": "remove",
    "revert": "undo",
    "enable": "approve",
    "disable": "pause",
    "cancel": "stop",
    "dashboard": "serve",
    "install": "schedule install",
    "help": "--help",
    "version": "--version",
}


class Commands(click.Group):
    """The group that imports commands on demand, lists them by section, and suggests one for a mistyped name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in (SECTIONS | _MORE).values() for name in names.split()]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULE_OF:
            return None
        module = import_module(f"mdauto.cli.{_MODULE_OF[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name.replace('-', '_')}_command")
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in _MODULE_OF or args[0].startswith("-") or ctx.resilient_parsing:
            return super().resolve_command(ctx, args)
        from difflib import get_close_matches

        typed = args[0].lower()
        meant = _SYNONYMS.get(typed) or next(iter(get_close_matches(typed, self.list_commands(ctx), n=1)), None)
        hint = f" Did you mean `auto {meant}`?" if meant else ""
        raise click.UsageError(f"There is no command {args[0]!r}.{hint}", ctx)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        widest = max(len(name) for names in SECTIONS.values() for name in names.split())
        for title, names in SECTIONS.items():
            commands = {name: command for name in names.split() if (command := self.get_command(ctx, name))}
            with formatter.section(title):
                formatter.write_dl([(name.ljust(widest), c.get_short_help_str(200)) for name, c in commands.items()])
        with formatter.section("More"):
            for topic, names in _MORE.items():
                formatter.write_text(f"{topic}: {names}")
