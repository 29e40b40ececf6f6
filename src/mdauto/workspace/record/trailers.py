"""The trailers that mark mdauto's commits."""

RUN = "Auto-Run"
DECISION = "Auto-Decision"
UPKEEP = "Auto-Upkeep"
REPLACES = "Auto-Replaces"  # the unpushed commit that this one lands again
