"""`auto init`."""

import click

from mdauto.cli import options, output
from mdauto.cli.options import json_option


@click.command("init")
@click.option("--wiki", metavar="DIR", help="The folder that holds the pages, or . for all of this one.")
@click.option("--merge-driver", is_flag=True, help="Let `git pull` in this clone merge the state, log and index.")
@json_option
def init_command(wiki: str | None, merge_driver: bool, as_json: bool) -> None:
    """Make this folder a workspace, or adopt a wiki or vault.

    It adds what is missing, overwrites nothing, commits nothing, and is safe to repeat.

    Example: auto init --wiki notes
    """
    from mdauto.authoring.init import MergeDriverStatus, init_workspace

    result = init_workspace(options.folder(), wiki, with_merge_driver=merge_driver)
    if as_json:
        output.print_json(result._asdict())
        return
    if result.new_repository:
        output.say(f"Made a git repository in {result.root}.")
    for path in result.added:
        output.say(f"  added {path}")
    pages = "all over this folder" if result.wiki == "." else f"in {result.wiki}/"
    output.say(
        f"{'The workspace is ready' if result.added else 'Nothing was missing'}. Its pages are {pages}.", "green"
    )
    if "automations/README.md" in result.added:
        output.say("Your AGENTS.md is untouched. Point it at automations/README.md, which tells agents how this works.")
    for warning in result.warnings:
        output.say(f"Warning: {warning}", "yellow", to_stderr=True)
    if result.merge_driver == MergeDriverStatus.INSTALLED:
        output.say("`git pull` in this clone now merges the state, log and index by itself.")
    elif result.merge_driver == MergeDriverStatus.OFFERED:
        output.say("Do you pull runs from another machine? `auto init --merge-driver` lets git merge the ledgers.")
    if result.added:
        commit = "commit the folder, so that git keeps your pages" if result.new_repository else "commit these files"
        output.say(f"Next: {commit}, and try `auto run wiki-health`.")
        output.say(
            "Runs keep what you have not committed private. If you seldom commit, add `drafts: public` to auto.yaml."
        )
