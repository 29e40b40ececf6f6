"""Reading in a real browser: following a report's links, pages that keep up, and a login through a TLS proxy."""

import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from shutil import which
from urllib.parse import urlsplit

import pytest
from support import ADD_FACT, GATE, PAGE

REPORT = """[[Topic]] has news.

- [x] read
- [ ] unread

| item | price |
|---|--:|
| tea | 4 |
| coffee | 1,250 |

- صدر الإصدار 3.2 اليوم.

disk    used
/       40%

See [[nothing]]"""


def look_again(tab):
    """As when a person comes back to the tab, which spares the wait for its timer."""
    tab.evaluate("document.dispatchEvent(new Event('visibilitychange'))")


def text_box(locator):
    script = "each => { const r = new Range(); r.selectNodeContents(each); return r.getBoundingClientRect().toJSON() }"
    return locator.evaluate(script)


def test_on_a_phone_a_report_leads_to_a_page_its_blame_and_its_run(desk, site, tab):
    desk.put("report.txt", REPORT)
    desk.automation(run=f"{ADD_FACT}; cat report.txt", title="Morning brief")
    run = desk.run()["run"]
    tab.set_viewport_size({"width": 360, "height": 640})

    tab.get_by_role("link", name="Reports").click()
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    assert tab.locator(".task").all_inner_texts() == ["read", "unread"]
    assert len({round(text_box(cell)["right"]) for cell in tab.locator("td:last-child").all()}) == 1
    assert text_box(tab.locator("li[dir=rtl]"))["right"] > 300
    assert tab.locator(".in-columns").inner_text() == "disk    used\n/       40%"

    tab.get_by_role("link", name="Topic", exact=True).click()
    assert tab.url == f"{site.url}/pages/{PAGE}" and f"fact 39\nnew {run}" in tab.locator(".prose").inner_text()
    tab.get_by_role("link", name="Who wrote each line").click()
    assert tab.locator(".by-run li").all_inner_texts() == [f"new {run}"]
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    tab.get_by_role("link", name="Morning brief").click()
    assert tab.url == f"{site.url}/runs/{run}"

    tab.goto("/automations/task")
    tab.get_by_label("Status").select_option("failed")
    tab.get_by_role("button", name="Find").click()
    tab.get_by_text("No run fits.").wait_for()
    assert tab.complaints == []


def test_a_script_is_watched_and_the_overview_keeps_up_until_its_server_is_gone(desk, site, tab):
    script = f"""printf '10%%\\r50%%\\n<b>\\n'; echo 'slow link' >&2; {GATE}; {ADD_FACT}"""
    desk.automation(run=script, title="Fetcher")
    tab.goto(f"/runs/{site.admin.submit('/automations/task/run').url.path.rpartition('/')[2]}")
    tab.get_by_text("slow link").wait_for()
    assert tab.locator(".printed pre").all_inner_texts() == ["50%\n<b>", "slow link"]
    tab.wait_for_function("was => document.querySelector('.elapsed').innerText != was", arg=tab.inner_text(".elapsed"))

    tab.goto("/")
    tab.locator("table .running").wait_for()
    tab.get_by_role("link", name="Fetcher").focus()
    desk.open_gate()
    tab.locator("table .result").wait_for()
    assert tab.evaluate("document.activeElement.innerText") == "Fetcher"  # it was not loaded anew
    assert tab.complaints == []

    site.process.terminate()
    site.process.wait()
    look_again(tab)
    tab.get_by_text("The server does not answer.").wait_for()
    assert tab.get_by_role("link", name="Fetcher").is_visible()


@contextmanager
def tls_proxy(folder, upstream):
    """A reverse proxy on loopback, set up as the manual says. Clear its `is_up`, and it answers 502."""

    class Forward(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if not proxy.is_up:
                return self.send_error(502)
            connection = HTTPConnection(upstream)
            connection.request(self.command, self.path, body, {**self.headers, "X-Forwarded-Proto": "https"})
            answer = connection.getresponse()
            self.send_response_only(answer.status)
            for header in answer.getheaders():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(answer.read())
            return connection.close()

        do_POST = do_GET

    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    subprocess.run([*request, "-subj", "/CN=notes.localhost", "-keyout", key, "-out", certificate], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as proxy:
        proxy.is_up = True
        proxy.socket = context.wrap_socket(proxy.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()


@pytest.mark.skipif(not which("openssl"), reason="openssl is not on PATH")
def test_a_phone_logs_in_and_decides_through_a_tls_proxy(desk, serve, chromium):
    desk.automation(run=ADD_FACT, approval="ask")
    run = desk.run(exits=3)["run"]
    server = serve("--allow-host", "notes.localhost")  # a browser takes that name to loopback by itself
    with (
        tls_proxy(desk.outside, urlsplit(server.url).netloc) as proxy,
        chromium.new_context(ignore_https_errors=True, viewport={"width": 390, "height": 844}) as context,
    ):
        context.set_default_timeout(90_000)
        tab, outside = context.new_page(), f"https://notes.localhost:{proxy.server_port}"
        tab.goto(f"{outside}/login?token={server.token('phone', 'admin')}")
        assert tab.url == f"{outside}/"
        assert [(cookie["secure"], cookie["httpOnly"]) for cookie in context.cookies()] == [(True, True)]

        tab.goto(f"{outside}/runs/{run}")
        tab.get_by_role("button", name="Accept", exact=True).click()
        tab.get_by_text("The changes have landed.").wait_for()
        assert tab.url.startswith(outside) and f"new {run}" in desk.text(PAGE)

        gone = tab.get_by_text("The server does not answer.")
        for proxy.is_up in (False, True):
            look_again(tab)
            gone.wait_for(state="hidden" if proxy.is_up else "visible")
        desk.auto("token", "revoke", "phone")
        look_again(tab)
        tab.get_by_text("Your login has ended.").wait_for()
