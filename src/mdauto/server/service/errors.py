"""The refusals that a remote caller must be able to tell apart."""

from mdauto.errors import AutoError


class Unauthenticated(AutoError):
    """Nothing proves who is calling."""


class Forbidden(AutoError):
    """The caller's role does not allow it, or the automation is not approved."""


class NotFound(AutoError):
    """It does not exist, or is not the caller's to see."""


class Conflict(AutoError):
    """It does not fit how things stand now."""


class TooLarge(AutoError):
    """It is over a size limit."""
