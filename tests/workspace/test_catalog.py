"""The cache of checked contracts."""

import shutil
from pathlib import Path

import pytest

import mdauto


@pytest.mark.parametrize("module", ["contract/schedule/grammar.py", "contract/checking.py", "limits.py"])
def test_a_change_to_any_code_that_checks_a_contract_has_it_checked_again(desk, tmp_path, module):
    copy = shutil.copytree(Path(mdauto.__file__).parent, tmp_path / "installed/mdauto")
    env = {"PYTHONPATH": str(copy.parent), "PYTHONPROFILEIMPORTTIME": "1"}
    desk.automation(run="true", schedule="daily")

    def is_checked():
        return "mdauto.contract.checking" in desk.auto("list", env=env).stderr

    assert [is_checked(), is_checked()] == [True, False]
    (copy / module).write_text((copy / module).read_text() + "\n")
    assert is_checked()
