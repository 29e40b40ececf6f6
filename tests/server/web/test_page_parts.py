"""Sanitising, diffs and charts, without a server."""

import pytest

from mdauto.server.web.pages import charts, diffs, formatting, untrusted
from mdauto.workspace.record.receipt import Receipt


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script> <iframe src=x></iframe> <form action=/logout> <svg onload=alert(1)>",
        "[a](javascript:alert(1)) [b](JaVa&#x73;cript:alert(1)) <javascript:alert(1)>",
        "[a](data:text/html,x) [b](file:///x) [c](vscode://open) [d](//example.invalid) [e](/inbox) [f](../x)",
        "![a](https://example.invalid/a.png) ![b](//example.invalid/b) ![c](data:image/png;base64,AA) ![d](/inbox)",
        "| a |\n|:-:|\n| ![![b](https://example.invalid)][c] |\n\n[c]: https://example.invalid",
    ],
)
def test_nothing_in_a_report_can_act_or_load(text):
    html = untrusted.rendered(text, {})
    assert html
    assert not [mark for mark in ("<script", "<iframe", "<form", "<svg", "<img", "href=", "style=") if mark in html]


def test_a_report_keeps_web_links_and_its_own_attachments():
    html = untrusted.rendered("# Top\n[a](https://example.invalid) ![b](./my%20chart.png)", {"my chart.png": "/file"})
    assert "<h3>Top</h3>" in html
    assert '<a href="https://example.invalid" rel="noopener noreferrer nofollow">' in html
    assert '<img src="/file" alt="b">' in html


def test_a_sentence_is_escaped_inside_and_outside_its_backticks():
    assert formatting.sentence("<b> `<i>`") == "&lt;b&gt; <code>&lt;i&gt;</code>"
    assert formatting.sentence("one ` <b>") == "one ` &lt;b&gt;"


def test_a_pages_own_lines_cannot_pass_for_a_diffs_headers():
    header = "diff --git a/a b.md b/a b.md\n--- a/a b.md\n+++ b/a b.md\n"
    binary = "diff --git a/c.png b/c.png\nnew file mode 100644\nGIT binary patch\n"
    first, second = diffs.files_of(f"{header}@@ -1 +1 @@\n--- x\n\\ No newline at end of file\n+++ \u202ey\n{binary}")
    assert (first.name, first.added, first.removed) == ("a b.md", 1, 1)
    assert first.lines[-1] == ("added", r"+++ \u202ey")
    assert (second.name, second.notes) == ("c.png", ["new", "binary"])


def test_a_long_diff_says_how_much_is_left_out():
    count = diffs.MAX_LINES + 9
    (file,) = diffs.files_of(f"--- a.md\n+++ a.md\n@@ -0,0 +1,{count} @@\n" + "+x\n" * count)
    assert (file.added, file.left_out) == (count, 10)


def test_an_unknown_cost_has_no_bar():
    times = {"started": "2026-03-02T09:00:00+00:00", "finished": "2026-03-02T09:01:00+00:00"}
    runs = [Receipt(run="a", slug="task", status="no-op", cost_usd=cost, **times) for cost in (2.0, None, 1.0)]
    duration, cost = charts.charts_of(runs)
    assert (len(duration.bars), duration.typical) == (3, "1m")
    assert [(bar.value, bar.height) for bar in cost.bars] == [("$1.00", 50), ("$2.00", 100)]
    assert [chart.title for chart in charts.charts_of(runs[1:2])] == ["Duration"]
