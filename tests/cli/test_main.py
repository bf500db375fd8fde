"""The messages for mistakes, and what starts without torch."""

import os
import subprocess
import sys

import pytest
from helpers.commands import dabench
from helpers.plugins import ENTRY, weighted

from dabench.errors import UserError


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train algorithm=irn", "Did you mean 'irm'"),
        ("train step=3", "Did you mean 'steps'"),
        (
            "train algorithm=irm algorithm.penalty_wieght=3",
            "Did you mean 'algorithm.penalty_weight'",
        ),
        ("train algorithm=irm algorithm.penalty_weight=null", "must be a number"),
        ("train lr=-1", "lr must be in"),
        ("train lr=nan", "lr must be a number"),
        ("train algorithm=coral batch_size=1", "batch_size must be in"),
        ("train target=2", "unknown domain"),
        ("train target=-90% sources=[-90%]", "both a source and the target"),
        ("train dataset=pacs", "dabench data download pacs"),
        ("train dataset=folder", "needs dataset.path"),
        ("train device=cuda:99", "CUDA devices"),
        ("train dataset=poverty algorithm=cdann", "needs class labels"),
        ("sweep dmeo", "Did you mean 'demo'"),
        ("report nowhere", "no folder nowhere"),
        ("trian", "Did you mean 'train'"),
    ],
)
def test_a_mistake_gives_one_message(cli, arguments, message, tmp_path):
    with pytest.raises((UserError, SystemExit), match=message):
        cli(*arguments.split())
    assert not list(tmp_path.rglob("record.json"))


def test_a_mistake_gives_no_traceback():
    done = dabench("train", "steps=0")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr == "error: steps must be in (0, inf), not 0\n"


@pytest.mark.parametrize(
    "arguments", ["list", "sweep leaderboard dry_run=true draws=1", "report published"]
)
def test_listing_planning_and_reporting_need_no_torch(arguments):
    code = f"import sys, dabench.cli.main as m; m.run({arguments.split()})"
    code += "; assert 'torch' not in sys.modules"
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=os.environ
    )
    assert done.returncode == 0, done.stderr
    assert "ERM" in done.stdout


def test_the_list_fits_100_columns_and_loses_nothing(cli):
    summary = " ".join(f"word{number}" for number in range(60))
    weighted(entry=f"{ENTRY}summary: {summary}")
    printed = cli("list", "plugins=mine").out
    assert max(map(len, printed.splitlines())) <= 100
    assert f"mine {summary} [generalization, adaptation]" in " ".join(printed.split())
