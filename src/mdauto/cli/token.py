"""`auto token`, for the tokens that `auto serve` takes."""

from typing import Any

import click

from mdauto.cli import options, output
from mdauto.cli.options import json_option


@click.group("token")
def token_command() -> None:
    """Make, list and revoke the tokens that `auto serve` takes.

    Example: auto token make phone --role admin
    """


@token_command.command("make")
@click.argument("name")
@click.option(
    "--role",
    type=click.Choice(["admin", "member", "read-only"]),
    default="read-only",
    show_default=True,
    help="What it may do.",
)
@click.option("--api-only", is_flag=True, help="For a program: it cannot log in, so it can never approve or accept.")
@json_option
def make_token(name: str, role: Any, api_only: bool, as_json: bool) -> None:
    """Print a new token, once. A member's NAME is what contracts give as `author`.

    Example: auto token make ci --role member --api-only
    """
    from mdauto.server.service import tokens

    token, secret = tokens.make_token(options.workspace(), name, role, api_only=api_only)
    if as_json:
        output.print_json(token._asdict() | {"token": secret})
        return
    click.echo(secret)
    uses = "Send it as `Authorization: Bearer TOKEN`" + ("." if api_only else ", or open /login?token=TOKEN.")
    output.say(f"That is the {role} token {token.id}. It is not shown again.\n{uses}", to_stderr=True)


@token_command.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens, without their secrets.

    Example: auto token list
    """
    from mdauto.server.service import tokens

    listed = tokens.list_tokens(options.workspace())
    if as_json:
        output.print_json([token._asdict() for token in listed])
    elif listed:
        limits = ["API only" if each.api_only else "while serving" if each.while_serving else "" for each in listed]
        rows = [(t.id, t.name, t.role, output.when(t.created), limit) for t, limit in zip(listed, limits, strict=True)]
        output.table(("Id", "Name", "Role", "Made", "Limit"), rows)
    else:
        output.say("There is no token. `auto token make NAME` makes one.")


@token_command.command("revoke")
@click.argument("id_or_name")
@json_option
def revoke_tokens(id_or_name: str, as_json: bool) -> None:
    """End a token and its sessions at once. A name ends all that have it.

    Example: auto token revoke phone
    """
    from mdauto.server.service import tokens

    revoked = tokens.revoke_tokens(options.workspace(), id_or_name)
    if as_json:
        output.print_json([token._asdict() for token in revoked])
    for token in [] if as_json else revoked:
        output.say(f"Revoked {token.id}, the {token.role} token of {token.name}.")
