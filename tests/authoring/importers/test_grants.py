import json

from mdauto.contract.model import Sandbox, grants_of


def test_a_command_may_write_where_it_did_but_never_the_workspace_or_all_of_home(bring, desk):
    lines = {
        "rsync -a ~/Photos /mnt/disk/photos >> $HOME/logs/sync-$(date +\\%F).log 2>&1": ("/mnt/disk/photos", "~/logs"),
        "cd /srv/site && nice python3 /opt/build.py --out=/srv/site/public > /dev/null": ("/srv/site",),
        "SHELL=/bin/bash\n@daily grep x /var/log/syslog > ~/found.txt": ("~/found.txt",),
        f"cd ~ && tidy '{desk.root}/wiki' '{desk.root.parent}'": (),
    }
    for line, written in lines.items():
        [(result, contract)] = bring("crontab", line if "@daily" in line else f"@daily {line}")
        assert sorted(grants_of(contract.sandbox).write) == sorted(written)
    assert sum("too wide" in note or "is in this workspace" in note for note in result.notes) == 3


def test_an_agent_gets_the_folders_hosts_and_search_that_its_job_shows(bring):
    prompts = [
        "Compare `~/My Papers` with arxiv.org. Save the list to ~/lists/{date}.md, and mail me@example.org.",
        "Search for today's news on tides.",
        "Search my notes for tasks, and call https://example.org/web/api.",
    ]
    jobs = [{"id": number, "prompt": prompt} for number, prompt in enumerate(prompts, 1)]
    jobs.append({"id": 4, "prompt": "Any ferry delays?", "enabled_toolsets": ["web"]})
    contracts = [contract for _, contract in bring("jobs.json", json.dumps(jobs))]
    assert [each.sandbox for each in contracts] == [
        Sandbox(("~/My Papers",), ("~/lists",), ("arxiv.org",)),
        *[True] * 3,
    ]
    assert ["web" in each.tools for each in contracts] == [False, True, False, True]
    flow = "---\non: daily\ntools:\n  web-fetch:\nnetwork:\n  allowed: [defaults, '*.example.org']\n---\nTriage.\n"
    [(_, contract)] = bring("flow.md", flow)
    assert (contract.tools, contract.sandbox) == (("read", "edit", "web"), Sandbox(network=("*.example.org",)))
