import json

import pytest

from mdauto.contract.url_template import check_url_template
from mdauto.integrations.http.calls import HttpFailed
from mdauto.integrations.http.preparing import prepare

URL = "https://example.test/"


def prepared(text="", **action):
    return prepare({"url": URL, **action}, {"x": text}, str.lower)


@pytest.mark.parametrize(
    "url",
    [
        "ftp://a/",
        "{{x}}",
        "http://{{x}}/",
        "http://a{{x}}",
        "http://a:{{x}}/",
        "http://a:99999/",
        "http://u:p@a/",
        "http:///a",
        "http://[a/",
        "http://a/#{{x}}",
        "http://a/b c",
        "http://a/../b",
    ],
)
def test_bad_urls(url):
    with pytest.raises(ValueError, match="URL"):
        check_url_template(url)


def test_fields_are_encoded_in_the_url():
    assert prepared("é/?&", url=URL + "{{ x }}?q={{x}}") == ("GET", URL + "%C3%A9%2F%3F%26?q=%C3%A9%2F%3F%26", {}, None)


@pytest.mark.parametrize(("path", "text"), [("{{x}}", ".."), ("{{x}}{{x}}/a", "."), ("{{x}}", "../a")])
def test_fields_cannot_climb_the_path(path, text):
    with pytest.raises(HttpFailed, match="path"):
        prepared(text, url=URL + path)


def test_fields_cannot_add_a_header():
    assert prepared("a\r\nB: c\n", headers={"A": "{{x}}"}).headers == {"A": "a B: c"}


@pytest.mark.parametrize("name", ["Host", "A: b"])
def test_bad_header_names(name):
    with pytest.raises(HttpFailed, match="header"):
        prepared(headers={name: "x"})


@pytest.mark.parametrize(
    "action", [{"json": {"a": "{{x}}"}}, {"body": '{"a": "{{x}}"}', "headers": {"content-type": "application/json"}}]
)
def test_fields_are_data_in_json(action):
    call = prepared('", "b": "', **action)
    assert (call.method, json.loads(call.body)) == ("POST", {"a": '", "b": "'})


def test_credentials():
    assert prepared(bearer="T", header_secrets={"Key": "K"}).headers == {"Authorization": "Bearer t", "Key": "k"}
    assert prepared(basic={"user": "u", "password": "P"}).headers == {"Authorization": "Basic dTpw"}
