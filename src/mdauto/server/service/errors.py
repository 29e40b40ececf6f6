"""The refusals that a remote caller must be able to tell apart."""

from mdauto.errors import AutoError


class Unauthenticated(AutoError):
    """Nothing proves who is calling."""


class Forbidden(AutoError):
    """The caller's role does not allow it, or the automation is not approved."""


class NotFound(AutoError):
    """What the request names does not exist, or is not the caller's to see."""


class Conflict(AutoError):
    """The request does not fit the present state of what it names."""


class TooLarge(AutoError):
    """The request is over a size limit."""
