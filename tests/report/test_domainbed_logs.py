"""Logs for DomainBed's collector."""

from pathlib import Path

import pytest
from helpers.commands import means
from helpers.domainbed import log, real_logs
from helpers.paths import ROOT

from dabench.config.registry import Registry
from dabench.errors import UserError
from dabench.records import archive
from dabench.report.domainbed_logs import write
from dabench.report.groups import group_runs


def groups_of(folder):
    registry = Registry()
    return group_runs(archive.load([Path(folder)], registry), registry, [])


@pytest.mark.parametrize("is_logged", [True, False])
def test_an_export_reads_back_to_the_same_cells(cli, is_logged):
    folder = real_logs("vlcs_sweep") if is_logged else ROOT / "results/rotated_mnist"
    write(groups_of(folder), Path("logs"))
    rules = f"selection=[training_domain,oracle{',leave_one_domain_out' * is_logged}]"
    before, after = (means(cli("report", f, rules, "format=csv")) for f in (folder, "logs"))
    assert before == after != {}


def test_refusals():
    log("a/0", [(1, 1, 0.5)], task="domain_adaptation")
    with pytest.raises(UserError, match="setting=adaptation"):
        write(groups_of("a"), Path("logs"))
    log("b/0", [(1, 1, 0.5)])
    with pytest.raises(UserError, match="not empty"):
        write(groups_of("b"), Path("a"))
