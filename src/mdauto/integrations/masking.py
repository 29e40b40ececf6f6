"""The one scan for secrets in all that is stored or sent: known values in any spelling, and well-known forms."""

import json
import os
import re
from binascii import b2a_base64
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote, unquote_to_bytes

_KEY_LINE = r"[\w+/=-]{32,}"
_MIN_ENCODED = 6  # bytes; part of a shorter value's base64 or hex would turn up by chance
_MIN_WRAPPED = 16
_MAX_HELD_BACK = 16 * 1024
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "http_proxy", "https_proxy", "all_proxy")
_URL_SAFE = bytes.maketrans(b"+/", b"-_")
_PASSWORD = "a password in a URL"

# What it is, a text without which its pattern is never compiled, and the pattern, whose group is the secret.
# Each pattern starts with fixed text and never backtracks far, so the scan is linear.
_FORMS = (
    (_PASSWORD, b"://", rb"""://(?P<user>[^\s/?#:"'<>\\\[]{0,200}+):([^\s/?#"<>\\]{1,500})@(?!sha256:)(?=[\w\[])"""),
    (_PASSWORD, b"password=", rb"""password=(?<=[?&]password=)([^\s&#"'<>\\)`]{4,})"""),
    *(
        ("a GitHub token", prefix, rb"(%b\\?_[A-Za-z0-9]{36,})" % prefix)
        for prefix in (b"ghp", b"gho", b"ghu", b"ghs", b"ghr")
    ),
    ("a GitHub token", b"github_pat_", rb"(github_pat_\w{40,})"),
    ("a GitLab token", b"glpat-", rb"(glpat-[\w-]{20,}(?:\.[\w-]+)*)"),
    ("an API key", b"sk-", rb"(sk-(?:(?:ant|proj|svcacct|admin|or)-(?=[\w-]{0,40}\d)[\w-]{32,}|[A-Za-z0-9]{32,}))"),
    ("a Stripe key", b"sk_live_", rb"(sk_live_[A-Za-z0-9]{20,})"),
    ("a Stripe key", b"rk_live_", rb"(rk_live_[A-Za-z0-9]{20,})"),
    ("a Slack token", b"xox", rb"(xox[abeprs]-\d[A-Za-z0-9-]{20,})"),
    ("a Slack token", b"xapp-", rb"(xapp-\d-[A-Za-z0-9-]{20,})"),
    ("a Slack webhook", b"hooks.slack.com/", rb"hooks\.slack\.com/services/(T\w{1,20}/\w{1,20}/\w{20,})"),
    ("a Discord webhook", b"/api/webhooks/", rb"/api/webhooks/\d{17,20}/([\w-]{60,})"),
    ("a Telegram token", b":AA", rb":(?<=\d{8}:)(AA[\w-]{33})(?![\w-])"),
    # A signed download link shows the key's id to everybody.
    *(
        ("an AWS key", prefix, rb"(%b(?<!Credential=....)(?<!AccessKeyId=....)[A-Z0-9]{16})\b" % prefix)
        for prefix in (b"AKIA", b"ASIA")
    ),
    ("a Google key", b"AIza", rb"(AIza[\w-]{35})(?![\w-])"),
    ("a Hugging Face token", b"hf_", rb"(hf_[A-Za-z0-9]{34,})"),
    ("an npm token", b"npm_", rb"(npm_[A-Za-z0-9]{36,})"),
    ("a PyPI token", b"pypi-AgE", rb"(pypi-AgE[\w-]{50,})"),
    ("a signed web token", b".eyJ", rb"(eyJ(?<![?&]jwt=...)[\w-]{10,300}+\.eyJ[\w-]{10,8000}+\.[\w-]{20,})"),
    (
        "a private key",
        b"PRIVATE KEY",
        rb"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?=[^.]{0,200}?[A-Za-z0-9+/]{40})"
        rb"(?:[\s>]|\\[nr]|[A-Za-z0-9+/=]{16,}+|[A-Za-z0-9+/=]++(?=[\r\n]|\\n)"
        rb"|(?:Proc-Type|DEK-Info|Version):[\w ,.-]++)*+(?:-----END [A-Z ]{0,30}-----)?)",
    ),
)
_IN_A_WORD = rb"(?<=[A-Za-z0-9])(?<!\\[nrt])(?<!%[0-9A-F]{2})[A-Za-z]"
_SAMPLE_TOKEN = rb"(?i)x{8}|example|your[_-]"
_SAMPLE_PASSWORD = (
    rb"(?s).{1,3}|[$*{\[(].*|%[s(].*|%\w+%|\d{2,5}[,;:|)\]`'*].*|[xX.]+|[A-Z_]+|(?i:changeme|example|x-oauth-basic"
    rb"|(?:(?:my|your|the|some|db|user|proxy|app|api|access|secret)[_-]?){0,3}"
    rb"(?:pass(?:word|wd)?|pwd|secret|token|key)(?:[_-]?here|\d{0,3}))|[A-Za-z_]{2,30}(?:Password|Secret|Token|Key|ID)"
)


class Found(NamedTuple):
    start: int
    end: int
    what: str  # a declared secret's name, or a phrase such as "a GitHub token"


class Mask:
    """A filter that finds secrets in bytes, text or JSON, and replaces them with ***."""

    def __init__(self, secrets: Mapping[str, str] | None = None) -> None:
        self._declared: dict[bytes, str] = {}
        self._proxies = {form: "a proxy's password" for value in _proxy_logins() for form in _spellings(value)}
        self.add(secrets or {})

    def add(self, secrets: Mapping[str, str]) -> None:
        self._declared |= {form: name for name, typed in secrets.items() for form in _spellings(typed.strip())}

    def __bool__(self) -> bool:
        """Return whether any secret is declared."""
        return bool(self._declared)

    def secret_in(self, content: bytes) -> str | None:
        """Return the name of a declared secret that is in the content, or None."""
        return next((found.what for found in _values_in(content, self._declared)), None)

    def undeclared_in(self, content: bytes, known: bytes = b"") -> list[Found]:
        """Return the passwords and tokens in the content, but for those that `known` holds too."""
        found = [*_values_in(content, self._proxies), *_forms_in(content)]
        if not (found and known):
            return found
        old = {known[each.start : each.end] for each in self.undeclared_in(known)}
        return [each for each in found if content[each.start : each.end] not in old]

    def content(self, content: bytes, known: bytes = b"") -> bytes:
        """Return the bytes with each secret masked, but for undeclared ones that `known` holds too."""
        return _masked(content, [*_values_in(content, self._declared), *self.undeclared_in(content, known)])

    def declared(self, content: bytes) -> bytes:
        """Return the bytes with only the declared secrets masked."""
        return _masked(content, list(_values_in(content, self._declared)))

    def text(self, text: str) -> str:
        """Return the text with each secret masked."""
        return self.content(text.encode(errors="replace")).decode(errors="replace")

    def data(self, value: Any) -> Any:
        """Return a JSON value with each secret masked, in keys too."""
        if isinstance(value, dict):
            return {self.data(key): self.data(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.data(item) for item in value]
        if isinstance(value, str):
            return self.text(value)
        return "***" if value is not None and self.secret_in(str(value).encode()) else value

    def split_stream(self, pending: bytes) -> tuple[bytes, bytes]:
        """Split a stream's bytes into what can be passed on, masked, and the end that may start a secret."""
        cut, earliest = len(pending), max(0, len(pending) - _MAX_HELD_BACK)
        for form in self._declared:
            start = pending.find(form[:1], max(0, len(pending) - len(form) + 1), cut)
            while start >= 0 and not form.startswith(pending[start:]):
                start = pending.find(form[:1], start + 1, cut)
            cut = start if start >= 0 else cut
        key = pending.rfind(b"-----BEGIN ", earliest)
        if key >= 0 and b"\n" not in pending[key:].partition(b"-----END ")[2]:
            cut = min(cut, key)
        if (line := pending.rfind(b"\n", earliest, cut) + 1) or not earliest:
            cut = line
        found = sorted([*_values_in(pending, self._declared), *self.undeclared_in(pending)], reverse=True)
        for each in found:
            cut = each.start if each.start < cut <= each.end and each.start >= earliest else cut
        cut = max([cut, *(each.end for each in found if each.start < cut)])
        return _masked(pending[:cut], [each for each in found if each.start < cut]), pending[cut:]


def _masked(content: bytes, found: list[Found]) -> bytes:
    kept: list[bytes] = []
    at = 0
    for start, end, _ in sorted(found):
        if start >= at:
            kept.append(content[at:start])
        at = max(at, end)
    return b"***".join([*kept, content[at:]])


def _proxy_logins() -> Iterator[str]:
    """Yield each proxy's `user:password`, and the password alone unless it could be an ordinary word."""
    for address in {os.environ.get(name, "") for name in _PROXIES}:
        login = os.fsdecode(unquote_to_bytes(os.fsencode(address.split("://", 1)[-1].rpartition("@")[0])))
        password = login.partition(":")[2]
        if password and not re.fullmatch(_SAMPLE_PASSWORD, os.fsencode(password)):
            yield login
            if len(password) >= (16 if password.isalpha() else 8):
                yield password


def _spellings(value: str) -> set[bytes]:
    """Return a value as it is, and in JSON, a URL, hex and base64. A key's lines, often indented, count singly."""
    raw = value.encode(errors="surrogateescape")
    in_json = [json.dumps(value, ensure_ascii=only_ascii)[1:-1] for only_ascii in (True, False)]
    lines = [line for line in map(str.strip, value.splitlines()) if re.fullmatch(_KEY_LINE, line)]
    texts = [value, value.replace("\n", "\r\n"), *in_json, in_json[0].replace("/", r"\/"), quote(raw, safe=""), *lines]
    in_base64 = [b2a_base64(raw, newline=False)]
    if len(raw) >= _MIN_ENCODED:
        texts += [raw.hex(), raw.hex().upper()]
        # Inside a longer text it starts at one of three offsets. These are the characters that it alone decides.
        in_base64 += [
            b2a_base64(bytes(offset) + raw)[(offset * 4 + 2) // 3 : (offset + len(raw)) * 4 // 3] for offset in range(3)
        ]
    url_safe = [form.translate(_URL_SAFE) for form in in_base64]
    return {*(text.encode(errors="surrogateescape") for text in texts), *in_base64, *url_safe} - {b""}


def _values_in(content: bytes, names: Mapping[bytes, str]) -> Iterator[Found]:
    """Yield each place of these values, also where they are percent-encoded, once or twice, or broken into lines."""
    if not names:
        return
    flat = _flat(unquote_to_bytes(unquote_to_bytes(content)))
    for form, name in names.items():
        count, start = 0, content.find(form)
        while start >= 0:
            yield Found(start, start + len(form), name)
            count, start = count + 1, content.find(form, start + len(form))
        if _flat(form) and flat.count(_flat(form)) > count:
            yield from (Found(*found.span(), name) for found in re.finditer(_loosely(form), content))


def _flat(content: bytes) -> bytes:
    return content.translate(None, b" +\t\r\n")


def _loosely(form: bytes) -> bytes:
    gap = rb"\s{0,80}+" if len(form) >= _MIN_WRAPPED and len(form.split()) == 1 else b""
    return gap.join(
        rb"(?:[ +]|%(?:25)?20|%2[Bb])" if byte == 32 else b"(?:%%(?:25)?(?i:%02x)|\\x%02x)" % (byte, byte)
        for byte in form
    )


def _forms_in(content: bytes) -> Iterator[Found]:
    for what, sign, pattern in _FORMS:
        if sign not in content or (sign == b"://" and b"@" not in content):
            continue
        for found in re.finditer(pattern, content):
            start, end = found.span(found.re.groups)
            secret = content[start:end]
            if what == _PASSWORD:
                is_harmless = secret == found.groupdict().get("user") or re.fullmatch(_SAMPLE_PASSWORD, secret)
            else:
                is_sample = sign != b"PRIVATE KEY" and re.search(_SAMPLE_TOKEN, secret)
                is_harmless = is_sample or re.compile(_IN_A_WORD).match(content, start)
            if not is_harmless:
                yield Found(start, end, what)
