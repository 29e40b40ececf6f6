"""A web service's token and errors, which say whether to try again and whether an action may have been done."""

from collections.abc import Callable
from dataclasses import dataclass, field

from mdauto.integrations import tls
from mdauto.integrations.channels.protocol import ChannelError
from mdauto.markup import one_line

CALL_SECONDS = 20
RETRY_SECONDS = 60.0


@dataclass
class WebService:
    """The token of one web service, and the ChannelErrors for its failures.

    Errors are worded here, never copied from a library, whose own may quote the token.
    """

    name: str
    secret_name: str
    token_source: str  # where a person gets a token
    token: str = field(default="", repr=False)

    def read_token(self, secret: Callable[[str], str]) -> str:
        """Look up the token, keep it for redacting errors, and return it."""
        self.token = secret(self.secret_name).strip()
        if not self.token or not all("!" <= character <= "~" for character in self.token):
            raise self.bad_token("it is empty, or holds characters that no token has")
        return self.token

    def bad_token(self, reason: str) -> ChannelError:
        fix = f"Set the secret {self.secret_name} to {self.token_source}."
        return ChannelError(f"The {self.name} token does not work: {self._redacted(reason)}.", fix)

    def refused(self, reason: str, fix: str = "") -> ChannelError:
        return ChannelError(f"{self.name} refused: {self._redacted(reason)}.", fix)

    def rate_limited(self, seconds: object) -> ChannelError:
        wait = max(1.0, float(str(seconds))) if str(seconds).isdecimal() else RETRY_SECONDS
        return ChannelError(f"{self.name}'s rate limit was reached.", retry_after=wait)

    def unreachable(self, cause: BaseException) -> ChannelError:
        if why := tls.distrust(cause):
            message = f"The certificate of {self.name} is not trusted: {why}."
            return ChannelError(message, tls.FIX, retry_after=RETRY_SECONDS)  # as behind a hotel's login page
        fix = "Check the network, and `api_url` if it is set."
        return ChannelError(f"Could not connect to {self.name}.", fix, retry_after=RETRY_SECONDS)

    def no_answer(self, reason: str, *, sending: bool) -> ChannelError:
        """Return the error for a request that went out and got no clear answer. A send is not to be retried."""
        message = f"{self.name} gave no usable answer: {self._redacted(reason)}."
        if sending:
            return ChannelError(message, f"Look in {self.name} before sending it again.", maybe_sent=True)
        return ChannelError(message, retry_after=RETRY_SECONDS)

    def failed(self, status: int, reason: str, retry_after: object, *, sending: bool) -> ChannelError:
        """Return the error for an answer with this HTTP status."""
        if status == 429:
            return self.rate_limited(retry_after)
        if status >= 500 or status < 300:
            return self.no_answer(f"HTTP {status}", sending=sending)
        if status == 401:
            return self.bad_token(reason or "HTTP 401")
        return self.refused(reason or f"HTTP {status}", "Check the channel's settings and the token's permissions.")

    def _redacted(self, reason: str) -> str:
        for part in filter(None, (self.token, self.token.partition(":")[2])):  # Telegram's colon may be URL-encoded
            reason = reason.replace(part, "[token]")
        return one_line(reason).rstrip(".")
