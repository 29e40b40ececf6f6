summary: Greets each new item on a board, and labels it for triage.
questions:
  channel: {ask: "Which channel in auto.yaml is the board?", example: issues}
  label: {ask: "Which label marks an item for triage?", example: triage, default: triage}
contract:
  title: New item comment
  triggers: [{board: {channel: <channel>, changes: [created]}}]
  actions:
    - label: <label>
    - comment: Thanks for raising this. If it is a fault, please add what you did, what you expected and what happened.
  max_per_day: 50
  success: Each new item gets the label and one comment.
  tags: [board]
runbook: |
  Labels and greets new items on the board, with fixed words and no agent.
  Runbook: a comment cannot be taken back. Try `auto backtest <slug>` before you approve it, or
  set `approval: ask` to confirm each one. `auto history --events` says what fired, and `auto dead-letters` what failed.
