"""A week in a small workspace, which leaves one of each thing that mdauto stores."""

from support import PAGE

MONDAY, TUESDAY, WEDNESDAY = (f"2026-03-0{day}T09:00" for day in (2, 3, 4))
_COUNT = """n=$(($(sed -n 's/.*"count": *\\([0-9]*\\).*/\\1/p' "$AUTO_CONTEXT") + 1))
echo "day $n" >> wiki/days.md
echo "{\\"memory\\": {\\"count\\": $n}, \\"metrics\\": {\\"days\\": $n}}" > "$AUTO_RESULT"
"""
_TAKE = """grep -o 'drop/[a-z]*\\.txt' "$AUTO_CONTEXT" | sort -u >> wiki/taken.md\n"""
_FILES = {
    "auto.yaml": """timezone: UTC
agents:
  parrot: {command: [sh, -c, 'cat > /dev/null; echo Nothing new.']}
projects:
  home: {approval: auto}
""",
    "scripts/count.sh": _COUNT,
    "scripts/take.sh": _TAKE,
    "raw/first.txt": "first\n",
}
_CONTRACTS = {
    "days": "schedule: daily\nrun: sh scripts/count.sh\nwiki_targets: [wiki/days.md]\nproject: home\ntags: [daily]",
    "asking": f"run: sed 's/^fact 3$/fact 3, checked/' {PAGE} > .new && mv .new {PAGE}\n"
    f"wiki_targets: [{PAGE}]\napproval: ask",
    "watching": "schedule: daily\nrun: echo changed\nsources: [raw/]\nwhen: sources-changed",
    "resting": "schedule: daily\nagents: [parrot]\nbudget: {per_month: 5}",
    "failing": "run: exit 1",
    "late": "run: echo late > wiki/late.md\nwiki_targets: [wiki/late.md]",
    "noting": "triggers: [{event: deploy}]\nactions: [{note: 'Deployed {{branch}}.'}]",
    "relaying": "triggers: [{event: relay}]\nactions: [{run: failing}]",
    "reading": "schedule: daily\nrun: sh scripts/take.sh\nsources: [drop/]\nwhen: sources-changed\nbatch: 1\n"
    "wiki_targets: [wiki/taken.md]",
    "pair": "run: echo one > wiki/one.md; echo two > wiki/two.md\nwiki_targets: [wiki/]\napproval: ask",
}


def live(desk):
    for path, text in _FILES.items():
        desk.put(path, text)
    for slug, keys in _CONTRACTS.items():
        desk.put(f"automations/{slug}.md", f"---\n{keys}\n---\n{'Look around.' if 'agents' in keys else ''}\n")
    for name in "abcd":
        desk.put(f"drop/{name}.txt", f"{name}\n")
    desk.commit()
    sunday = "2026-03-01T12:00"
    for slug in ("days", "watching", "resting", "noting", "relaying", "reading"):
        desk.auto("approve", slug, "--yes", at=sunday)
    desk.auto("emit", "deploy", "branch=one", "--id", "first", at=sunday)
    desk.auto("emit", "relay", at=sunday)
    desk.auto("tick", at=MONDAY)
    desk.auto("pause", "resting", "--reason", "on holiday", at="2026-03-02T10:00")
    desk.auto("tick", at=TUESDAY)

    desk.auto("rename", "reading", "ingest", at="2026-03-03T10:00")
    pair = desk.run("pair", exits=3, at="2026-03-03T11:00")["run"]
    desk.auto("accept", pair, "--only", "wiki/one.md", "--reason", "One is enough.", at="2026-03-03T11:01")

    noon = "2026-03-03T12:0{}".format
    desk.auto("reject", desk.run("asking", exits=3, at=noon(0))["run"], at=noon(1))
    facts = {
        "held": desk.run("asking", exits=3, at=noon(2))["run"],
        "keyed": desk.run("failing", "--key", "once", exits=1, at=noon(3))["run"],
        "token": desk.json("token", "make", "phone", at=noon(4))["token"],
    }
    desk.auto("emit", "deploy", "branch=two", at=noon(5))
    desk.git("checkout", "--quiet", "--detach")
    facts["pending"] = desk.run("late", exits=75, at=noon(6))["run"]
    desk.git("checkout", "--quiet", "main")
    return facts | {"history": desk.json("history", at=noon(7))}
