"""The user and password in a URL."""

import re

# The second form is a password typed with a bare / ? or #, which is told from a port by not being a number.
USER = re.compile(r"(?<=://)(?:[^/?#]*|[^/?#:\[]*:(?!\d*[/?#]).*)@")


def without_user(url: str) -> str:
    return USER.sub("", url, count=1)
