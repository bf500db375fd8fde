"""The loop, the kept model and the report agree on every choice."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers.layouts import write_vectors
from helpers.plugins import quick, write_plugin
from helpers.runs import job_for, records, run_here
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

import dabench
from dabench.records.kept_model import KeptModel
from dabench.records.run import Metric, Run
from dabench.selection.base import SOURCE_VALIDATION
from dabench.selection.choose import choose
from dabench.training.history import History
from dabench.training.keeper import Keeper

JOB = job_for()


@given(st.integers(1, 20), st.integers(0, 999))
def test_the_keeper_holds_what_the_report_chooses_among_near_ties(sources, seed):
    random = np.random.RandomState(seed)
    scores = random.randint(30, size=sources) / 30
    keeper, history = Keeper(JOB, Metric(), frozenset({"source_val"})), History()
    for step in range(8):  # The same scores in other orders differ only by rounding.
        history.add(step, {f"source_val/{n}": v for n, v in enumerate(random.permutation(scores))})
        keeper.update(nn.Identity(), history, final=step == 7)
    curves = {name: np.array(curve) for name, curve in history.curves.items()}
    run = Run(JOB, Path(), {}, np.arange(8), curves, keeper.measures)
    assert list(keeper.snapshots) == [choose(SOURCE_VALIDATION, [run], lambda _: None).index]


def test_no_healthy_trial_is_dropped_with_ten_sources():
    path = write_vectors(Path("vectors"), 0.5, "abcdefghijk")
    run_here(
        datasets=["features"],
        dataset__path=str(path),
        targets=["k"],
        trials=30,
        steps=25,
        eval_every=1,
        model__width=8,
    )
    cell = dabench.load_results("out").cells.iloc[0]
    assert (cell["trials"], cell["marks"]) == (30, "")


def test_a_rule_that_looks_back_gets_its_weights(cli):
    rule = "def before_last(candidates):\n    return candidates['final'].shift(-2).astype(float)"
    plugins = write_plugin({"back.py": rule, "selection/back.yaml": "_target_: back.before_last"})
    run = quick(selection="back", plugins=plugins, eval_every=5)
    kept = json.loads(cli("evaluate", run.folder, "format=json").out)
    assert (run.step, kept["step"], kept["score"]) == (10, 10, pytest.approx(run.score))


def test_keep_model_on_finished_runs_makes_the_models_and_changes_no_record():
    given = {"targets": ["d"], "draws": 2, "dataset__noise": 0.7, "selections": ["oracle_best"]}
    run_here(**given)
    before = records("out")
    assert [run_here(**given, keep_model=True, threads=2) for _ in range(2)] == [4, 0]
    assert records("out") == before
    for path in Path("out").rglob("model.safetensors"):
        record = before[path.parent.name]
        assert (
            KeptModel.read(path).step
            == record["steps"][np.argmax(record["curves"]["target_val/d"])]
        )


@pytest.mark.parametrize(
    ("measures", "message"),
    [
        ("[p.m, q.m]", "p.m and q.m would both be the column `m`"),
        ("[p.step]", "would both be the column `step`"),
        ("[p.m]", r"reads 'p\.m'.*: draw, step, final, m$"),
    ],
)
def test_a_measures_column_is_its_functions_name(measures, message):
    code = "def m(algorithm, data): return 1.0\ndef rule(candidates): return candidates['p.m']"
    entry = f"_target_: p.rule\nmeasures: {measures}"
    plugins = write_plugin({"p.py": code, "q.py": code, "selection/own.yaml": entry})
    with pytest.raises(dabench.UserError, match=message):
        quick(selection="own", plugins=plugins)
