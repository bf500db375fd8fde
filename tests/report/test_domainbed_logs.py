"""Logs for DomainBed's collector."""

import pytest
from helpers.commands import cells, means
from helpers.domainbed import log, real_logs
from helpers.paths import ROOT
from helpers.plugins import WEIGHTED, weighted
from helpers.runs import run_here

from dabench.errors import UserError


def write(cli, folder, output="logs"):
    return cli("report", folder, "format=domainbed", f"output={output}")


@pytest.mark.parametrize("is_logged", [True, False])
def test_an_export_reads_back_to_the_same_cells(cli, is_logged):
    folder = real_logs("vlcs_sweep") if is_logged else ROOT / "results/rotated_mnist"
    write(cli, folder)
    rules = f"selection=[training_domain,oracle{',leave_one_domain_out' * is_logged}]"
    before, after = (means(cli("report", f, rules, "format=csv")) for f in (folder, "logs"))
    assert before == after != {}


def test_refusals(cli):
    log("a/0", [(1, 1, 0.5)], task="domain_adaptation")
    with pytest.raises(UserError, match="setting=adaptation"):
        write(cli, "a")
    log("b/0", [(1, 1, 0.5)])
    with pytest.raises(UserError, match="not empty"):
        write(cli, "b", "a")


def test_diverged_and_stale_rows_do_not_pass_for_sound_ones(cli):
    late_nan = WEIGHTED.replace(
        "return self.weight", "self.weight *= 1e15\n        return self.weight"
    )
    given = {"datasets": ["colored_mnist_mini"], "targets": ["-90%"], "steps": 6, "eval_every": 1}
    run_here(**given, algorithms=["mine"], plugins=[weighted(late_nan)], trials=1, model="linear")
    assert "diverged" in write(cli, "out").err
    ours, back = (list(cells(cli("report", f, "format=csv").out).values()) for f in ("out", "logs"))
    assert [(c["mean"], c["marks"]) for c in back] == [(c["mean"], c["marks"]) for c in ours]
    assert ours[0]["marks"] == "diverged"
    weighted()
    write(cli, "out", "later")
    assert "(stale) mine" in cli("report", "later").out
