summary: Comments on a board's item when it becomes overdue, and notes it in your inbox.
questions:
  channel: {ask: "Which channel in auto.yaml is the board?", example: issues}
contract:
  title: Overdue nudge
  triggers: [{board: {channel: <channel>, changes: [overdue]}}]
  actions:
    - comment: This is past its due date. Could you post an update, or set a new date?
    - note: "Overdue: #{{number}} {{title}} {{url}}"
  max_per_day: 20
  success: Each item that becomes overdue gets one comment, and one note in the inbox.
  tags: [board]
runbook: |
  Nudges overdue items on the board, with fixed words and no agent.
  Runbook: a comment cannot be taken back. Try `auto backtest <slug>` before you approve it, or
  set `approval: ask` to confirm each one. `auto history --events` says what fired, and `auto dead-letters` what failed.
