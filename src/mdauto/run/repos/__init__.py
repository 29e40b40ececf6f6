"""Other repositories: cloned for a run, with its edits coming back as a patch or a pull request."""

from mdauto.run.repos.address import Repo
from mdauto.run.repos.checkout import changes, clone
from mdauto.run.repos.errors import RepoError
from mdauto.run.repos.publishing import publish

__all__ = ["Repo", "RepoError", "changes", "clone", "publish"]
