"""Stand-ins for the schedulers' programs. Each keeps its state, and a list of its calls, in `desk.outside`."""

import pytest

CRONTAB = """
case "$1" in
  -l) [ -e "$OUTSIDE/crontab" ] || { echo "no crontab for me" >&2; exit 1; }; cat "$OUTSIDE/crontab";;
  -) cat > "$OUTSIDE/crontab";;
  *) exit 2;;
esac
"""
LAUNCHCTL = """
case "$1" in
  print) [ -e "$OUTSIDE/loaded" ] || { echo "Could not find service" >&2; exit 113; };;
  bootstrap) [ ! -e "$OUTSIDE/loaded" ] || exit 5; cp "$3" "$OUTSIDE/loaded";;
  bootout) rm "$OUTSIDE/loaded";;
  enable) ;;
  *) exit 2;;
esac
"""
SYSTEMCTL = """
[ "$1" = --user ] || exit 2
case "$2" in
  show|daemon-reload) ;;
  enable) touch "$OUTSIDE/enabled" "$OUTSIDE/active";;
  stop) rm -f "$OUTSIDE/active";;
  disable) rm -f "$OUTSIDE/enabled";;
  is-*) [ -e "$OUTSIDE/${2#is-}" ];;
  *) exit 2;;
esac
"""


def with_schedulers(desk):
    for name, script in {"crontab": CRONTAB, "launchctl": LAUNCHCTL, "systemctl": SYSTEMCTL}.items():
        desk.install(name, f'echo {name} "$@" >> "$OUTSIDE/calls"{script}')
    return desk


@pytest.fixture
def desk(make_desk):
    return with_schedulers(make_desk())


@pytest.fixture
def awkward(tmp_path):
    """A workspace whose path, the git folder's included, has all that some format takes for syntax."""
    from support import Desk

    desk = Desk(tmp_path)
    desk.top = desk.root = desk.top.rename(tmp_path / '50% & $HOME\'s "é" <a\\\\b\\%> #;`x`')
    yield with_schedulers(desk)
    desk.clear()


@pytest.fixture
def findings(desk):
    def ask(**options):
        statuses = desk.json("schedule", "status", exits=None, **options)
        return [(each["code"], each["message"]) for status in statuses for each in status["findings"]]

    return ask
