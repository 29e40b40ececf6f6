"""`auto secret`, for the secrets in the system's keyring."""

import sys

import click

from mdauto.cli import options, output
from mdauto.cli.options import json_option


@click.group("secret")
def secret_command() -> None:
    """Keep secrets in the system's keyring.

    Example: auto secret set GITHUB_TOKEN
    """


@secret_command.command("set")
@click.argument("name")
@json_option
def set_secret(name: str, as_json: bool) -> None:
    """Store a secret. Its value is asked for, or read from stdin.

    Example: auto secret set GITHUB_TOKEN
    """
    from mdauto.integrations import secrets

    if not (name.isascii() and name.isidentifier()):
        raise click.UsageError(
            "Give the variable's name alone. Its value is asked for, to keep it out of your history."
        )
    value = click.prompt(name, hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.read()
    secrets.put(name, value.removeprefix("\ufeff").rstrip("\r\n"))
    if as_json:
        output.print_json({"stored": name})
    else:
        output.say(f"Stored {name}. A contract gets it with `secrets: [{name}]`.")


@secret_command.command("list")
@json_option
def list_secrets(as_json: bool) -> None:
    """List the secrets that are stored or asked for. It shows no value.

    Example: auto secret list
    """
    from mdauto.authoring.listing import secrets_in_use

    listed = secrets_in_use(options.folder())
    if as_json:
        output.print_json(listed)
    elif listed:
        rows = [(each["name"], each["source"] or ("missing", "red"), ", ".join(each["used_by"])) for each in listed]
        output.table(("Secret", "From", "Used by"), rows)
    else:
        output.say("No secret is stored, and no contract asks for one.")


@secret_command.command("rm")
@click.argument("name")
@json_option
def remove_secret(name: str, as_json: bool) -> None:
    """Remove a secret from the keyring.

    Example: auto secret rm GITHUB_TOKEN
    """
    from mdauto.integrations import secrets

    secrets.remove(name)
    if as_json:
        output.print_json({"removed": name})
    else:
        output.say(f"Removed {name}.")
