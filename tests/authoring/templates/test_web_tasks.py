"""The built-in tasks that use the network, through `auto run`, against a server in each service's format."""

import hashlib
import json

import pytest

NOW = "2026-03-02T07:00"
RSS = """<?xml version="1.0"?><rss version="2.0" xmlns:media="http://search.yahoo.com/mrss/"><channel>
<title>Harbour news</title>{}</channel></rss>"""
ATOM = """<?xml version="1.0"?><feed xmlns="http://www.w3.org/2005/Atom"><title>Releases</title><entry>
<id>tag:example.org,2026:1</id><title>Vec&lt;T&gt; is faster</title><link href="/notes/1"/>
<updated>2026-03-01T10:00:00Z</updated></entry></feed>"""


def rss(*entries):
    items = "".join(
        f"<item><title>{title}</title><link>{link}</link><pubDate>{day} 2026 08:00:00 GMT</pubDate>"
        "<description>&lt;p&gt;Tea &amp;amp; &lt;b&gt;cake&lt;/b&gt;&lt;/p&gt;</description>"
        '<media:thumbnail url="https://example.org/logo.png"/></item>'
        for title, link, day in entries
    )
    return "application/rss+xml", RSS.format(items)


def facts(desk, run):
    return json.loads(desk.text(run["output"].removesuffix(".md") + ".json"))


def failure(desk):
    run = desk.run(at=NOW, exits=1)
    assert run["changed"] == []
    return run["reason"]


def test_feed_digest(desk, site, make):
    entries = [("Ferry", "https://example.org/1", "01 Mar"), ("Trick", "javascript:alert(1)", "28 Feb")]
    site.pages = {"/rss": rss(*entries, ("Old", "https://example.org/0", "01 Jan")), "/atom": 503}
    make("feed-digest", feeds=[f"{site.url}/rss", f"{site.url}/atom", f"{site.offline}/feed"])
    first = facts(desk, desk.run(at=NOW))
    assert [(item["title"], item["url"], item["summary"], item["image"]) for item in first["items"]] == [
        ("Ferry", "https://example.org/1", "Tea & cake", "https://example.org/logo.png"),
        ("Trick", None, "Tea & cake", None),
    ]
    assert len(first["notes"]) == 3 and "HTTP 503" in first["notes"][0]
    assert first["notes"][2] == "Harbour news has 1 older than 7 days, left out: Old https://example.org/0"

    site.pages["/atom"] = ("application/atom+xml", ATOM)
    [late] = facts(desk, desk.run(at=NOW))["items"]
    assert (late["title"], late["url"], late["category"]) == ("Vec<T> is faster", f"{site.url}/notes/1", "Releases")
    quiet = desk.run(at=NOW)
    assert (quiet["status"], quiet["metrics"]["digest_items"]) == ("no-op", 0)

    site.pages = {"/rss": 503, "/atom": ("text/html", "<p>Log in</p>")}
    assert failure(desk) == "network"


def test_entries_beyond_per_feed_come_next_time_even_if_two_feeds_share_ids(desk, site, make):
    def feed(name, *ids):
        items = [{"id": each, "title": f"{name}{each}"} for each in ids]
        return {"version": "https://jsonfeed.org/version/1.1", "title": name, "items": items}

    site.pages = {"/a": feed("a", 1, 2, 3, 4), "/b": feed("b", 2), "/site": ("text/html", "<p>Welcome</p>")}
    make("feed-digest", feeds=[site.url + path for path in site.pages], per_feed=1)
    digests = [facts(desk, desk.run(at=NOW)) for _ in range(4)]
    assert [[item["title"] for item in each["items"]] for each in digests] == [["a1", "a2", "b2"], ["a3"], ["a4"], []]
    assert digests[0]["notes"] == [f"{site.url}/site is not a feed.", "a has 2 more, which wait for the next digest."]


def test_a_switch_from_the_copied_script_repeats_no_entry(desk, site, make):
    items = (
        "<item><guid>a1</guid><title>Relative</title><link>https://example.org/1</link></item>"
        "<item><guid>a2</guid><title>No link</title></item>"
        "<item><title>No id</title><link>https://example.org/3</link></item>"
        "<item><title>Fresh</title><link>https://example.org/4</link></item>"
    )
    site.pages = {"/rss": ("application/rss+xml", RSS.format(items))}
    names = (f"{site.url}/a1 https://example.org/1", f"{site.url}/a2 {site.url}/a2", "No id https://example.org/3")
    memory = {"memory": {"seen": [hashlib.sha256(ascii(name).encode()).hexdigest()[:10] for name in names]}}
    desk.automation(run=f"""echo '{json.dumps(memory)}' > "$AUTO_RESULT"; echo Done""")
    desk.run(at=NOW)
    (desk.root / "automations/task.md").unlink()
    make("feed-digest", feeds=f"{site.url}/rss")
    assert [item["title"] for item in facts(desk, desk.run(at=NOW))["items"]] == ["Fresh"]
    assert not desk.state()["memory"] and facts(desk, desk.run(at=NOW))["items"] == []


def test_page_watch(desk, site, make):
    def shop(price, noise):
        row = f"<table><tr><td>Basic</td><td><b>{price}</b> a month</td></tr></table><p>=======</p><p>``` [x](y)</p>"
        return "text/html", f"<script>{noise}</script><h1>Prices</h1>{row}<p>Served at {noise}</p><p>Ad {noise}</p>"

    site.pages = {"/prices": shop("€5", 1)}
    make("page-watch", urls=[f"{site.url}/prices", f"{site.offline}/gone"], ignore=["served at", "Ad "])
    first = desk.run(at=NOW)
    [page] = first["changed"]
    assert "    | Basic | €5 a month\n    =======\n    ``` [x](y)\n" in desk.text(page)
    assert first["summary"] == "1 of 2 pages changed on 2026-03-02, and 1 could not be read."

    site.pages["/prices"] = shop("€5", 2)
    assert desk.run(at="2026-03-03T07:00")["status"] == "no-op"
    site.pages["/prices"] = shop("€7", 3)
    assert "    -| Basic | €5 a month\n    +| Basic | €7 a month\n" in desk.text(desk.run(at=NOW)["output"])
    site.pages["/prices"] = 502
    assert failure(desk) == "network" and "€7" in desk.text(page)


def open_meteo(rain_from):
    def answer(query):
        series = {
            "temperature_2m": ("°C", [4 + hour / 2 for hour in range(24)]),
            "precipitation_probability": ("%", [80 if hour >= rain_from else 5 for hour in range(24)]),
            "wind_speed_10m": ("km/h", [12.4] * 24),
            "uv_index": ("", [None] * 24),
            "weather_code": ("wmo code", [61 if hour >= rain_from else 1 for hour in range(24)]),
        }
        wanted = {name: series[name] for name in query["hourly"].split(",")}
        times = [f"{NOW[:10]}T{hour:02}:00" for hour in range(24)]
        return {
            "latitude": 52.52,
            "longitude": 13.419998,
            "utc_offset_seconds": 3600,
            "timezone": "Europe/Berlin",
            "hourly_units": {"time": "iso8601"} | {name: unit for name, (unit, _) in wanted.items()},
            "hourly": {"time": times} | {name: values for name, (_, values) in wanted.items()},
        }

    return answer


def test_weather_day_plan(desk, site, make):
    site.pages["/v1/forecast"] = open_meteo(rain_from=15)
    make("weather-day-plan", latitude=52.52, longitude=13.41, place="Berlin", api_url=f"{site.url}/")
    assert desk.run(at=NOW)["summary"] == (
        "Berlin on 2026-03-02: 8 to 14 °C. Take an umbrella: rain or snow is likely between 15:00 and 22:00."
    )
    plan = desk.text("wiki/task.md")
    assert "starts at 14:00" in plan and "| Evening | rain | 13 to 14 °C | 80% | 12 km/h |" in plan
    assert (site.asked[0].query["latitude"], site.asked[0].query["timezone"]) == ("52.52", "auto")
    assert desk.run(at=NOW)["status"] == "no-op"

    site.pages["/v1/forecast"] = open_meteo(rain_from=24)
    assert desk.run(at=NOW)["summary"].endswith("Nothing to plan around.")
    for answer, reason in ((503, "network"), ({"hourly": {}}, "logic")):
        site.pages["/v1/forecast"] = answer
        assert failure(desk) == reason


def repository(number, language):
    return {
        "id": number,
        "full_name": f"example/tool-{number}",
        "html_url": f"https://github.com/example/tool-{number}",
        "owner": {"login": "example", "avatar_url": "https://avatars.githubusercontent.com/u/1?v=4"},
        "description": None,
        "language": language,
        "stargazers_count": 1200,
        "created_at": "2026-02-25T10:00:00Z",
    }


def test_trending_repos(desk, site, make):
    found = {"total_count": 2, "incomplete_results": False, "items": [repository(1, "C++"), repository(2, None)]}
    site.pages["/search/repositories"] = lambda query: found if "C++" in query["q"] else 403
    make("trending-repos", languages=["C++", "Rust"], api_url=site.url)
    first = facts(desk, desk.run(at=NOW))
    assert [(item["source"], bool(item["image"])) for item in first["items"]] == [
        ("1,200 stars", True),
        ("1,200 stars", False),
    ]
    assert first["notes"] == ["The search for Rust failed: HTTP 403 Forbidden."]
    assert site.asked[0].query["q"] == 'created:>=2026-02-16 stars:>=10 language:"C++"'
    quiet = desk.run(at=NOW)
    assert (quiet["status"], quiet["summary"]) == ("no-op", "No new repository stands out.")
    site.pages["/search/repositories"] = 403
    assert failure(desk) == "network"


@pytest.mark.parametrize("template", ["weather-day-plan", "trending-repos"])
def test_being_offline_is_a_network_failure(desk, site, make, template):
    make(template, api_url=site.offline, **({"latitude": 1, "longitude": 2} if "weather" in template else {}))
    assert failure(desk) == "network"
