"""What the dashboard's forms do, with no JavaScript."""

import html
import re
from concurrent.futures import ThreadPoolExecutor

from support import ADD_FACT, PAGE, TOPIC, until


def form_in(page):
    """The address and the fields of a page's last form."""
    address, form = re.findall(r'(?s)method="post" action="(.*?)"(.*?)</form>', page)[-1]
    fields = re.findall(r'name="(\w+)" value="(.*?)"', form)
    fields += re.findall(r'(?s)<textarea[^>]* name="(\w+)"[^>]*>\n(.*?)</textarea>', form)
    return address, {name: html.unescape(value) for name, value in fields}


def test_a_form_that_is_sent_twice_is_one_action_and_none_loses_its_text(desk, site):
    desk.automation(run=ADD_FACT, approval="ask")
    admin = site.admin

    def twice(address):
        with ThreadPoolExecutor() as pool:
            answers = list(pool.map(lambda _: admin.submit(address, csrf=admin.csrf), range(2)))
        answers.append(admin.submit(address, csrf=admin.csrf))
        assert {(answer.status_code, answer.url.path) for answer in answers} == {(200, answers[0].url.path)}
        return answers[0].url.path

    run = twice("/automations/task/run")
    until(lambda: "Accept" in admin.controls(run))
    twice(f"{run}/accept")
    assert desk.text(PAGE).count("new ") == 1
    twice(f"{run}/undo")
    assert desk.text(PAGE) == TOPIC
    assert [each["status"] for each in desk.json("history")].count("skipped") == 0
    assert admin.submit("/automations/task/run").url.path != run  # from a page that was loaded again

    address, fields = form_in(admin.read("/automations/task/edit"))
    fields["text"] = "---\nrun: echo '</textarea>'\n---\n"
    admin.submit("/logout")
    ended = admin.post(address, data=fields)
    assert (ended.status_code, form_in(ended.text)[1]["text"]) == (401, fields["text"])
    admin.read(site.link)
    stale = admin.post(address, data=form_in(ended.text)[1])
    assert (stale.status_code, form_in(stale.text)[0]) == (403, address)
    foreign = admin.post(address, data=fields, headers={"Origin": "http://localhost:1"})
    assert (foreign.status_code, "<textarea" in foreign.text) == (403, False)
    admin.post(address, data=form_in(stale.text)[1]).raise_for_status()
    assert desk.text("automations/task.md") == fields["text"]
