"""`evaluate` and `plot` on a folder of several runs."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from helpers.domainbed import log
from helpers.paths import PLUGINS
from helpers.runs import run_here

from dabench.errors import UserError
from dabench.inspection.choice import find_run

SMALL = {"steps": 5, "dataset__noise": 0.7, "keep_model": True, "trials": 1}


def chosen(**keys):
    job = find_run(Path("s"), keys, needs_model=False).job
    return job.config.algorithm.label, job.held_out[0], job.trial, job.draw


def test_the_draw_is_the_rules_and_the_trial_the_first():
    for trial in (2, 1):
        log(f"s/{trial}a", [(0.5, 0.9, 0.9)], trial=trial, draw=0)
        log(f"s/{trial}b", [(0.6, 0.1, 0.1)], trial=trial, draw=1)
        log(f"s/{trial}c", [(0.4, 0.8, 0.8)], trial=trial, draw=2)
    assert chosen() == ("ERM", "-90%", 1, 1)
    assert chosen(trial=2, draw=0) == ("ERM", "-90%", 2, 0)
    with pytest.raises(UserError, match="has trial=0; choose trial=1 or 2"):
        chosen(trial=0)


def test_what_is_ambiguous_is_named_with_its_values():
    log("s/a", [(1, 1, 1)])
    log("s/b", [(1, 1, 1)], held_out=[0])
    log("s/c", [(1, 1, 1)], algorithm="IRM")
    with pytest.raises(UserError, match=r"with\n  algorithm=ERM or IRM\n  target=-90% or \+90%$"):
        chosen()
    assert chosen(algorithm="erm", target="+90%")[:2] == ("ERM", "+90%")
    assert chosen(algorithm="irm")[:2] == ("IRM", "-90%")


def test_evaluate_gives_the_tables_winner_and_says_which(cli):
    run_here(targets=["a", "b"], draws=3, selections=["oracle"], **SMALL)
    cells = json.loads(cli("report", "out", "format=json", f"plugins={PLUGINS}").out)["cells"]
    for cell in cells[:2]:
        (winner,) = cell["winners"]
        printed = cli("evaluate", "out", f"target={cell['target']}", "format=json")
        assert json.loads(printed.out)["score"] == winner["score"]
        assert f"{cell['target']}, trial 0, draw {winner['draw']} (selected by" in printed.err
        assert "(oracle)" in printed.err
    printed = cli("evaluate", "out", "target=a", "domain=b", "format=json")
    assert [json.loads(printed.out)[key] for key in ("domain", "split")] == ["b", "val"]
    assert "b is a source" in printed.err

    next(Path("out").glob(f"*/*/trial0_draw{winner['draw']}_b_*/model.safetensors")).unlink()
    assert "not the table's draw" in cli("evaluate", "out", "target=b").err
    with pytest.raises(UserError, match="with these keys kept its model"):
        cli("evaluate", "out", "target=b", f"draw={winner['draw']}")


def test_sources_choose_among_pairs(cli):
    run_here(pairs=["a>c", "b>c"], **SMALL)
    with pytest.raises(UserError, match=r"with\n  sources='\[a\]' or '\[b\]'$"):
        cli("evaluate", "out", "target=c")
    assert "b→c" in cli("evaluate", "out", "sources=B", f"plugins={PLUGINS}").err


def test_curves_and_hyperparameters_need_no_model_and_no_torch():
    run_here(targets=["a"], draws=2, **SMALL | {"keep_model": False})
    code = "import sys, dabench.cli.main as m"
    code += "; m.run(['plot', 'curves', 'out']); m.run(['plot', 'hyperparameters', 'out'])"
    code += "; assert 'torch' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.split() == ["curves.png", "hyperparameters.png"], done.stderr
    assert done.returncode == 0, done.stderr
