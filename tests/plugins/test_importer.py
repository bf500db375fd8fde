"""Importing a user's code."""

import sys

import pytest
from helpers.commands import dabench
from helpers.plugins import WEIGHTED, quick, weighted, write_plugin

from dabench import UserError

USES_UTILS = "from utils import FACTOR" + WEIGHTED.replace("self.weight *", "FACTOR *")


def test_two_folders_with_a_module_of_one_name_are_refused():
    one = weighted(USES_UTILS, utils="FACTOR = 1", folder="one")
    two = write_plugin({"utils.py": "FACTOR = -1"}, "two")
    with pytest.raises(
        UserError, match=r"two/utils\.py and .*one/utils\.py are both imported as utils"
    ):
        quick(algorithm="mine", plugins=[two, one])


def test_a_module_that_the_import_path_would_hide_is_refused(monkeypatch):
    monkeypatch.syspath_prepend(write_plugin({"utils.py": "FACTOR = -1"}, "site"))
    with pytest.raises(UserError, match="both imported as utils"):
        quick(algorithm="mine", plugins=weighted(USES_UTILS, utils="FACTOR = 1"))


def test_one_call_after_another_each_gets_its_own_modules():
    path = list(sys.path)
    for factor in (1, -1, 1):
        plugins = weighted(USES_UTILS, utils=f"FACTOR = {factor}", folder=f"folder{factor}")
        assert (quick(algorithm="mine", plugins=plugins).score > 70) == (factor == 1)
    assert (sys.path, {"utils", "mine"} & sys.modules.keys()) == (path, set())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("import absent_module", "absent_module"),
        ("def (", "SyntaxError"),
    ],
)
def test_a_fault_on_import_names_the_file_and_line(line, cause):
    with pytest.raises(UserError, match=rf"{cause}.*mine\.py, line 1\)"):
        quick(algorithm="mine", plugins=weighted(line + WEIGHTED))


@pytest.mark.parametrize(
    "command", ["train algorithm=mine", "sweep demo algorithms=mine workers=1"]
)
def test_exiting_on_import_is_an_error(command):
    done = dabench(*command.split(), f"plugins={weighted('import sys; sys.exit(0)' + WEIGHTED)}")
    assert (done.returncode, done.stdout, "Traceback" in done.stderr) == (1, "", False)
    assert "mine.py, line 1" in done.stderr


def test_a_fault_in_a_step_names_the_file_and_line():
    with pytest.raises(UserError, match=r"NameError.*mine\.py, line 10\)") as raised:
        quick(algorithm="mine", plugins=weighted(WEIGHTED.replace("self.weight *", "wieght *")))
    assert isinstance(raised.value.__cause__, NameError)
