extends: feed-digest
summary: The week's unseen articles from your feeds, each Saturday.
questions:
  per_feed: {default: "15"}
  days: {default: "14"}
contract:
  title: Weekly reading
  schedule: weekly on saturday at 09:00
