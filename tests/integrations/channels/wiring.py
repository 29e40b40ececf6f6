"""A channel connected to a workspace."""

TRUSTED = {"AUTO_TRUST": "committed"}


def connect(desk, service, **settings):
    channel = {service.kind: service.settings, "allow": [service.sender]}
    desk.settings(channels={"inbox": channel}, **settings)
    desk.env |= service.secrets


def tick(desk, **options):
    return desk.json("tick", env=TRUSTED, **options)


def inbox(desk, code):
    return [item for item in desk.json("inbox", env=TRUSTED) if item["code"] == code]


def verdicts(desk):
    return [rule["verdict"] for event in desk.json("history", "--events")["events"] for rule in event["rules"]][::-1]
