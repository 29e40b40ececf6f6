import gzip
import json
import socket
import threading
import time

import pytest

from mdauto.integrations.sources import bounds

LONG_AGO = "Mon, 01 Jan 2024 00:00:00 GMT"


@pytest.mark.parametrize(
    ("header", "condition", "value"),
    [("ETag", "If-None-Match", '"1"'), ("Last-Modified", "If-Modified-Since", LONG_AGO)],
)
def test_conditional_get_behind_a_redirect(watch, site, header, condition, value):
    def answer(request):
        request.answer(status=304) if request.headers[condition] else request.answer("one", headers={header: value})

    site.route("/1", answer)
    url = site.serve(status=302, headers={"Location": "/1"})
    watch(url)
    assert watch(url) == ([], [])
    assert site.requests[-1][condition] == value

    site.serve("two", path="/2")
    site.serve(status=302, headers={"Location": "/2"})
    assert "+two" in watch(url).changes[0]["diff"]
    assert condition not in site.requests[-1]


def test_a_new_etag_is_no_change(watch, site):
    watch(site.serve("one", headers={"ETag": '"1"'}))
    second = watch(site.serve("one", headers={"ETag": '"2"'}))
    assert second.changes == []


@pytest.mark.parametrize(
    ("answer", "cause", "passing"),
    [
        ({"status": 404}, "HTTP 404", False),
        ({"status": 304}, "HTTP 304", False),
        ({"status": 429}, "HTTP 429", True),
        ({"status": 503}, "HTTP 503", True),
        ({"status": 302, "headers": {"Location": "/source"}}, "redirects", False),
        ({"body": "on", "headers": {"Content-Length": 3}}, "connection failed", True),
        ({"body": gzip.compress(b"two")[:-6], "headers": {"Content-Encoding": "gzip"}}, "cut short", False),
        ({"body": b"x" * 5001}, "Larger than", False),
        ({"body": gzip.compress(b"x" * 5001), "headers": {"Content-Encoding": "gzip"}}, "Larger than", False),
    ],
)
def test_a_failure_keeps_the_cursor_and_spares_the_rest(watch, site, monkeypatch, answer, cause, passing):
    monkeypatch.setattr(bounds, "BODY_BYTES", 5000)
    url = site.serve(gzip.compress(b"one"), headers={"Content-Encoding": "gzip"})
    watch(url)
    other = site.serve("fine", path="/other")
    looked = watch(site.serve(**answer), other)
    (failure,) = looked.unreadable
    assert (failure.source, cause in failure.cause, failure.passing) == (url, True, passing)
    assert [change["source"] for change in looked.changes] == [other]
    assert watch(site.serve("one")) == ([], [])


def test_offline_is_passing_and_a_bad_address_is_not(watch, site):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        offline = f"http://127.0.0.1:{closed.getsockname()[1]}/"
        looked = watch(offline, "http://127.0.0.1:99999/", "http://me:se/cret@127.0.0.1/", timeout=1)
    assert [each.passing for each in looked.unreadable] == [True, False, False]
    assert "cret" not in json.dumps(looked)


def test_the_deadline_stops_a_server_that_drips_headers(watch, site):
    def drip(request):
        request.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
        while True:
            request.wfile.write(b"x")
            time.sleep(0.02)

    url = site.route("/drip", drip)
    assert watch(url, timeout=0.2).unreadable == [(url, "No whole answer within 0.2 s", True)]


def test_urls_are_fetched_side_by_side(watch, site):
    together = threading.Barrier(3, timeout=10)
    urls = [site.route(f"/{n}", lambda request: request.answer(str(together.wait()))) for n in range(3)]
    assert [change["source"] for change in watch(*urls).changes] == urls


def test_credentials_are_sent_but_never_returned(watch, site):
    site.serve('<a href="">here</a> <a href="/next?token=t0k3n">next</a>', "text/html", path="/page")
    plain = site.serve(status=302, headers={"Location": "/page?token=t0k3n"})
    urls = [plain.replace("//", f"//me:{password}@") + "?token=t0k3n" for password in ("hunter2", "hunter3")]
    looked = watch(*urls, site.serve(status=401, path="/no").replace("//", "//me:hunter4@"))
    assert [change["source"] for change in looked.changes] == [f"{plain}?token=***", f"{plain}?token=*** (2)"]
    assert len(looked.unreadable) == 1
    assert all(request["Authorization"].startswith("Basic ") for request in site.requests)
    assert "hunter" not in json.dumps(looked)
    assert "t0k3n" not in json.dumps(looked)
