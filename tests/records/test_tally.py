"""Counting runs by their state."""

from pathlib import Path

import pytest
from helpers.paths import PLUGINS
from helpers.runs import run_here

from dabench.records import tally


@pytest.mark.parametrize("worth_sharing", [0, tally.WORTH_SHARING])
def test_status_counts_each_run_once_however_many_processes_count(cli, monkeypatch, worth_sharing):
    monkeypatch.setattr(tally, "WORTH_SHARING", worth_sharing)
    given = {"algorithms": ["erm", "irm", "coral"], "steps": 1, "output_dir": "out/nested"}
    run_here(**given, targets=["a", "b"], trials=1)
    run_here(**given, targets=["b", "c"], trials=1)
    lost, damaged, *_ = sorted(Path("out").rglob("record.json"))
    lost.unlink()
    damaged.write_text("{")
    cli("train", "dataset=blobs", "steps=2", "output_dir=out/nested", f"plugins={PLUGINS}")
    printed = cli("status", "out")
    assert printed.out.split() == ["done", "8", "running", "0", "failed", "1", "missing", "1"]
    assert str(damaged) in printed.err
