"""Where each finding is shown."""

import pytest

from mdauto.health.codes import Code, Shown, where_shown


@pytest.mark.parametrize("code", [*Code, "unknown"])
def test_every_error_is_notified_and_all_that_is_notified_is_in_the_inbox(code):
    assert Shown.IN_NOTICES | Shown.IN_INBOX in where_shown(code, "error")
    as_warning = where_shown(code, "warning")
    assert Shown.IN_INBOX in as_warning or Shown.IN_NOTICES not in as_warning


def test_a_failing_notification_is_in_the_inbox_and_is_not_itself_notified():
    assert where_shown("notify-failing", "warning") == Shown.IN_INBOX
