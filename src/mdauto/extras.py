"""The check that an optional extra is installed, and the command that installs it."""

import shlex
import sys
from importlib.util import find_spec

from mdauto.errors import AutoError


def require(extra: str, *modules: str) -> None:
    """Raise AutoError unless the modules that an extra brings are installed."""
    if missing := [name for name in modules if find_spec(name) is None]:
        raise AutoError(f"This needs the extra `{extra}`, and {missing[0]} is not installed.", install_advice(extra))


def install_advice(extra: str) -> str:
    """Return the advice for installing an extra.

    It names this interpreter: any other pip would look for mdauto itself on PyPI, where it is not.
    """
    return f"Run `{shlex.quote(sys.executable)} -m pip install 'mdauto[{extra}]'`."
