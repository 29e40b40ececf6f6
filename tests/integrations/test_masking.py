import base64
import json
from urllib.parse import quote, quote_plus

import pytest

from mdauto.integrations.masking import Mask

BODY = "Zq3x9Lm2Vb7Nc4Ka8Hd5Jf1Gs6Tw0Ye2Ru4I"
VALUE = "made/up+key=with odd>>>chars???-0123456789-and-long-enough-to-wrap"
KEY = "-----BEGIN RSA PRIVATE " + f"KEY-----\n{BODY * 2}\n{BODY * 2}\nAb==\n-----END RSA PRIVATE KEY-----"
TOKENS = [
    *(prefix + BODY for prefix in ("ghp_", "ghs\\_", "glpat-", "sk-", "sk-ant-api03-", "xoxb-12-", "hf_", "npm_")),
    *("AKIA" + BODY[:16].upper(), "AIza" + BODY[:35], f"eyJ{BODY}.eyJ{BODY}.{BODY}", KEY, json.dumps(KEY)[1:-1]),
]


def streamed(mask, content, size):
    passed, kept = b"", b""
    for start in range(0, len(content), size):
        ready, kept = mask.split_stream(kept + content[start : start + size])
        passed += ready
    return passed + mask.content(kept)


def test_a_declared_value_is_found_in_each_encoding():
    mask, raw = Mask({"KEY": VALUE}), VALUE.encode()
    encoders = (base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes)
    encoded = [encode(b"user:"[:n] + raw + b"\n").decode() for n in range(3) for encode in encoders]
    encoded += [raw.hex(), raw.hex().upper(), raw.hex(" "), quote(quote(VALUE)), quote_plus(VALUE).lower()]
    encoded += ["".join(f"%{byte:02X}" for byte in raw), quote(base64.b64encode(raw), safe="")]
    for spelling in encoded:
        assert mask.secret_in(spelling.encode()) == "KEY" and len(mask.text(spelling)) < 14, spelling


def test_tokens_and_passwords_are_masked_however_a_stream_is_cut():
    cases = {f"Use {token}, then": "Use ***, then" for token in TOKENS}
    cases["at postgres://me@corp:pl@um77@db/x."] = "at postgres://me@corp:***@db/x."
    cases[f"/bot12345678:AA{BODY[:33]}/get"] = "/bot12345678:***/get"
    for text, masked in cases.items():
        assert Mask().text(text) == masked
        assert {streamed(Mask(), f"{text}\n".encode(), size) for size in (1, 7, 500)} == {f"{masked}\n".encode()}


def test_documentation_raises_no_alarm():
    logins = ("user:password", "me:${TOKEN}", "u:<pass>", "me:YOUR_KEY", "guest:guest", "a:***", "a:mysecretpassword")
    harmless = [
        *(f"https://{login}@example.org" for login in (*logins, "AccountSid:AuthToken")),
        *("http://localhost:3000/@me", "|http://localhost:3000|me@example.org|", "docker://node:alpine@sha256:ab"),
        *("ghp_" + "x" * 36, "AKIA" + "IOSFODNN7EXAMPLE", f"?X-Amz-Credential=AKIA{BODY[:16].upper()}%2F"),
        *(f"task-{BODY}", "/sk-hynix-reports-its-results-for-2026-and-the-year-after", "git+ssh://git@host:a/b@v1"),
        "-----BEGIN PRIVATE " + "KEY-----\n...\n-----END PRIVATE KEY-----",
    ]
    assert [text for text in harmless if Mask({"PIN": "1234"}).text(text) != text] == []


def test_a_proxys_password_is_known_without_its_url(monkeypatch):
    monkeypatch.setenv("https_proxy", "http://me:plum%2F77-pear@127.0.0.1:9")
    header = b"Basic " + base64.b64encode(b"me:plum/77-pear")
    assert Mask().content(header + b" plum/77-pear") == b"Basic *** ***"
    assert not Mask() and Mask().secret_in(header) is None


@pytest.mark.parametrize("piece", ["://a:", "eyJ", ".eyJ", "sk-ant-", "-----BEGIN PRIVATE " + "KEY-----", "%25", "a"])
def test_a_long_repetition_is_scanned_to_its_end(piece):
    content = (piece * (200_000 // len(piece)) + f" @ .eyJ {TOKENS[0]}").encode()
    assert Mask({"KEY": "a" * 20 + "b"}).content(content).endswith(b" ***")
