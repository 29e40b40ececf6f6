"""Parsing only: nothing here opens a connection."""

import pickle

import pytest

from mdauto.run.repos import Repo, RepoError
from mdauto.run.repos.address import locate
from mdauto.run.repos.pull_requests import api_for


@pytest.mark.parametrize(
    ("repo", "name"),
    [
        (Repo("https://example.org/acme/tool.git/"), "tool"),
        (Repo("git@example.org:tool.git"), "tool"),
        (Repo("../tool/.git"), "tool"),
        (Repo("https://pat:hunter2@example.org"), "example.org"),
        (Repo(".."), "repo"),
        (Repo("acme/tool", name="../../up there"), "up-there"),
        (Repo("acme/tool", name=".git"), "git"),
        (Repo("acme/tool", name="x" * 500), "x" * 60),
    ],
)
def test_a_folder_name_is_one_safe_component(repo, name):
    assert repo.folder_name == name


def test_owner_and_name_mean_github_unless_the_folder_exists(tmp_path):
    assert locate(Repo("acme/tool"), tmp_path).url == "https://github.com/acme/tool.git"
    (tmp_path / "acme/tool").mkdir(parents=True)
    assert locate(Repo("acme/tool"), tmp_path).url == str(tmp_path.resolve() / "acme/tool")


def test_what_looks_like_an_option_is_a_path(tmp_path):
    assert locate(Repo("--upload-pack=x"), tmp_path).url == str(tmp_path.resolve() / "--upload-pack=x")


@pytest.mark.parametrize(
    "url",
    [
        *("", "ext::sh -c true", "fd::3", "-oProxyCommand=x:y", "ssh://-oProxyCommand=x/y", "host:-x", "a\0b"),
        *("ftp://pat:hunter2@example.org/x", "https://pat:hunter2/x@example.org/x", "pat:hunter2@example.org/x"),
        *("https://example.org/x?token=hunter2", "https://pat:hunter2@example.org"),
    ],
)
def test_other_forms_are_refused_without_their_credentials(url, tmp_path):
    with pytest.raises(RepoError) as caught:
        locate(Repo(url), tmp_path)
    assert pickle.loads(pickle.dumps(caught.value)).reason == "config"
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "named", "api"),
    [
        ("acme/tool", "", "https://api.github.com"),
        ("git@GitHub.com:acme/tool.git", "", "https://api.github.com"),
        ("https://acme.ghe.com/acme/tool", "", "https://api.acme.ghe.com"),
        ("ssh://git@github.example.org:2222/acme/tool", "", "https://github.example.org/api/v3"),
        ("https://code.example.org/acme/tool", "", None),
        ("https://code.example.org/acme/tool", "https://code.example.org/api/v3/", "https://code.example.org/api/v3"),
        ("https://code.example.org/acme/tool", "https://api.github.com", None),
        ("../tool", "https://api.github.com", None),
        ("../tool", "http://127.0.0.1:8000", "http://127.0.0.1:8000"),
        ("acme/tool", "http://127.0.0.1:8000", "http://127.0.0.1:8000"),
    ],
)
def test_which_hosts_count_as_github(url, named, api, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", named)
    assert api_for(locate(Repo(url), tmp_path)) == api
