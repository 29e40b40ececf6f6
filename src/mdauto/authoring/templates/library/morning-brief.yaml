extends: feed-digest
summary: The last three days' unseen headlines from your feeds, each weekday at 07:00.
questions:
  per_feed: {default: "5"}
  days: {default: "3"}
contract:
  title: Morning brief
  schedule: weekdays 7am
