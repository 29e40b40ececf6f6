"""A real `auto serve` on loopback, and two ways to visit it: plain HTTP, and Chromium."""

import re
import shutil
import time

import httpx
import pytest


class Visitor(httpx.Client):
    """A browser with JavaScript off."""

    def __init__(self, url, token):
        super().__init__(base_url=url, follow_redirects=True, timeout=120, trust_env=False)
        self.csrf = re.search('name="csrf" value="(.*?)"', self.read(f"/login?token={token}"))[1]

    def read(self, address):
        return self.get(address).raise_for_status().text

    def controls(self, address):
        """Those that do something, and so not that of the search."""
        page = self.read(address).partition("<main")[2].replace("<button>Find", "")
        return re.findall(r'<(?:button|a class="button")[^>]*>([^<]+)<', page)

    def submit(self, address, **fields):
        """As from a page that was loaded anew, unless `csrf` is given."""
        return self.post(address, data={"csrf": f"{self.csrf}{time.monotonic_ns()}", **fields})


class Site:
    def __init__(self, desk):
        self.desk, self.process, self.visitors = desk, desk.spawn("serve", "--port", "0"), []
        line = self.process.stdout.readline()
        assert line.startswith("Log in at "), line + self.process.stderr.read()
        self.link = line.split()[-1]
        self.url, _, token = self.link.partition("/login?token=")
        self.admin = self._visit(token)

    def _visit(self, token):
        self.visitors.append(Visitor(self.url, token))
        return self.visitors[-1]

    def visitor(self, name, role):
        return self._visit(self.desk.json("token", "make", name, "--role", role)["token"])


@pytest.fixture
def site(desk):
    served = Site(desk)
    yield served
    for visitor in served.visitors:
        visitor.close()
    desk.open_gate()
    served.process.terminate()
    desk.wait(served.process)


@pytest.fixture(scope="module")
def chromium():
    api = pytest.importorskip("playwright.sync_api", reason="playwright is not installed")
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("no Chromium is on PATH")
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def tab(chromium, site):
    """Logged in. `complaints` has the console's errors, CSP violations among them, and `asked` every address."""
    with chromium.new_context(base_url=site.url) as context:
        context.set_default_timeout(90_000)
        page = context.new_page()
        page.complaints, page.asked = [], []
        page.on("console", lambda line: line.type in ("error", "warning") and page.complaints.append(line.text))
        page.on("pageerror", lambda error: page.complaints.append(str(error)))
        page.on("request", lambda request: page.asked.append(request.url))
        page.goto(site.link)
        yield page
