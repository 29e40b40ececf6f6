extends: monthly-report
summary: A page for each quarter, on what was done, decided and left open.
contract:
  title: Quarterly report
  schedule: quarterly
  sources: [<log>, "Period: the last whole calendar quarter, named like 2026-q1", "Readers: <readers>"]
  budget: {per_run: 5}
