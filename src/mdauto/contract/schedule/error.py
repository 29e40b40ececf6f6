"""The error for a schedule that cannot be read, and the forms that can."""

ACCEPTED_FORMS = (
    "hourly, daily, weekly, monthly, quarterly, every 30m, weekdays 8am, weekly on monday at 16:30, monthly on 15th, "
    "daily 08:00 Asia/Kolkata, 0 9 * * 1-5, @daily, FREQ=WEEKLY;BYDAY=FR, 2026-03-15T09:00, on-demand"
)


class ScheduleError(ValueError):
    """A schedule that is unclear or impossible. The message names the part at fault."""
