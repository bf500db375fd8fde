"""Which run is which, and its seed."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import pytest
import torch
from helpers.layouts import write_image_tree, write_random_weights, write_vectors
from helpers.plugins import ENTRY, WEIGHTED, quick, weighted
from helpers.runs import final_weights, job_for, records, run_here, same, sweep_of
from safetensors.torch import load_file, save_file

import dabench
from dabench.config import schema
from dabench.config.keys import key, keys_of
from dabench.records import identity
from dabench.records.identity import config_id
from dabench.training.datasets import forget_data


def test_a_new_key_changes_no_id_at_its_default(monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class Later(schema.OptimizationConfig):
        smoothing: float = key(0.5)

    old = job_for().config
    monkeypatch.setattr(identity, "TRAINING_KEYS", schema.TRAINING_KEYS | keys_of(Later))
    new = replace(old, optimization=Later(**vars(old.optimization)))
    assert "smoothing" in new.values
    assert config_id(new) == config_id(old) != config_id(new.with_values({"smoothing": 0.1}))
    assert job_for(momentum=0.9).id == job_for().id != job_for(momentum=0.5).id


def test_the_seed_follows_the_place_and_not_the_algorithm():
    assert job_for("irm").seed == job_for("erm", steps=5).seed
    others = [job_for(trial=1), job_for(draw=1), job_for(target="a"), job_for(sources=["a"])]
    assert len({job.seed for job in [job_for(), job_for(dataset="two_moons"), *others]}) == 6
    assert (job_for(seed=7).seed, job_for(seed=7).id != job_for().id) == (7, True)
    assert same(final_weights(job_for(seed=job_for().seed)), final_weights(job_for()))
    assert not same(final_weights(job_for(seed=0)), final_weights(job_for()))


def test_a_copy_of_erm_differs_from_it_by_exactly_0():
    plugins = weighted(entry="defaults: [erm, _self_]\nwhen: {adaptation: {label: Copy}}")
    run_here(datasets=["two_moons"], algorithms=["erm", "mine"], plugins=[plugins], steps=30)
    cells = dabench.load_results("out").cells.query("target == 'Avg'")
    assert (len(cells), cells["mean"].nunique(), cells["spread"].nunique()) == (2, 1, 1)


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        *((name, "generalization") for name in ("coral", "mmd", "irm", "vrex", "fishr", "miro")),
        *((name, "adaptation") for name in ("coral", "mmd", "mcc", "dann", "cdann")),
    ],
)
def test_a_method_at_weight_0_is_erm(name, setting):
    given = {"algorithm.penalty_weight": 0}
    given |= {"algorithm.anneal_steps": 0} if name in ("irm", "vrex", "fishr") else {}
    erm, own = (
        final_weights(job_for(setting=setting)),
        final_weights(job_for(name, setting=setting, **given)),
    )
    assert same(erm, {key: own[key] for key in erm})


def test_two_weights_files_of_one_name_never_share_a_run():
    for name in ("good", "dead"):
        Path(name).mkdir()
    good = load_file(write_random_weights(Path("good/model.safetensors")))
    save_file({k: torch.zeros_like(v) for k, v in good.items()}, "dead/model.safetensors")
    given = {
        "datasets": ["folder"],
        "dataset.path": str(write_image_tree(Path("t"), "ab", each=10)),
    }
    given |= {"model": "timm", "model.name": "resnet10t", "model.frozen": True, "dataset.size": 32}
    rows = [
        {"name": "erm", "model.weights": f"{name}/model.safetensors"} for name in ("good", "dead")
    ]
    assert run_here(algorithms=rows, targets=["b"], trials=1, steps=30, **given) == 2
    cells = dabench.load_results("out").cells.query("target == 'b'")
    assert cells["algorithm"].tolist() == [
        f"ERM (weights={n}/model.safetensors)" for n in ("good", "dead")
    ]
    assert cells["mean"].iloc[0] == 100 > 70 > cells["mean"].iloc[1]


@pytest.mark.parametrize("together", [True, False])
def test_two_datasets_of_one_name_never_share_a_run_or_a_column(together):
    paths = [write_vectors(Path("easy/feats"), 3.0), write_vectors(Path("hard/feats"), 0.0)]
    items = [{"name": "features", "path": str(path)} for path in paths]
    for datasets in [items] if together else [items[:1], items[1:]]:
        run_here(datasets=datasets, targets=["c"], trials=1, steps=50)
    cells = dabench.load_results("out").cells.query("target == 'c'").set_index("dataset")
    assert cells["mean"]["easy/feats"] > 95 > 70 > cells["mean"]["hard/feats"]
    assert (set(cells["marks"]), set(cells["algorithm"])) == ({""}, {"ERM"})


def test_data_that_has_moved_keeps_its_runs():
    given = {"datasets": ["features"], "targets": ["c"], "steps": 5}
    assert run_here(dataset__path=str(write_vectors(Path("here/feats"))), **given) == 2
    shutil.move("here", "there")
    assert run_here(dataset__path="there/feats", trials=3, **given) == 1
    cell = dabench.load_results("out").cells.iloc[0]
    assert (cell["dataset"], cell["trials"], cell["marks"]) == ("feats", 3, "")


def features_in(*paths):
    items = [{"name": "features", "path": path} for path in paths]
    return {"datasets": items, "targets": ["c"], "trials": 1, "steps": 50, "rerun": "stale"}


@pytest.mark.parametrize(
    "launches", [[["cur/f", "v1/f"]], [["v1/f", "cur/f"]], [["v1/f"], ["cur/f"]]], ids=str
)
def test_new_data_in_the_place_of_moved_data_has_its_own_runs(launches):
    write_vectors(Path("cur/f"), 3.0)
    run_here(**features_in("cur/f"))
    before = records("out")
    shutil.move("cur", "v1")
    write_vectors(Path("cur/f"), 0.0)
    forget_data()  # As a new launch's process would have.
    assert sum(run_here(**features_in(*paths)) for paths in launches * 2) == 1
    assert before.items() < records("out").items()
    cells = dabench.load_results("out").cells.query("target == 'c'").set_index("dataset")
    assert cells["mean"]["v1/f"] > 95 > 70 > cells["mean"]["cur/f"]
    assert set(cells["marks"]) == {""}


def test_a_run_that_format_1_began_goes_to_one_row():
    keys = features_in(*(str(write_vectors(Path(name, "f"))) for name in ("hard", "easy")))
    job = next(sweep_of(**keys).plan.rows[0].jobs())
    begun = replace(job, config=replace(job.config, files_id=None))
    begun.folder(Path("out")).path.mkdir(parents=True)
    begun.folder(Path("out")).state.touch()
    jobs = sweep_of(**keys).plan.jobs()
    assert (len(jobs), begun.id in jobs) == (2, True)


def reads_its_weight():
    code = WEIGHTED.replace("self.weight = weight", "self.weight = float(open(weight).read())")
    return weighted(code, ENTRY.replace("1.0", "null\npaths: [weight]"))


def test_an_algorithms_file_that_has_moved_keeps_its_runs():
    given = {"algorithms": ["mine"], "plugins": [reads_its_weight()], "steps": 2}
    given["datasets"] = ["two_moons"]
    Path("t.txt").write_text("1")
    assert run_here(algorithm__weight="t.txt", trials=1, **given) == 1
    shutil.move("t.txt", "t2.txt")
    assert run_here(algorithm__weight="t2.txt", trials=2, **given) == 1
    results = dabench.load_results("out")
    assert (results.cells.query("target == 'Avg'")["trials"].tolist(), results.notes) == ([2], [])
    Path("t2.txt").write_text("2")
    assert dabench.load_results("out").runs["stale"].all()


def test_an_algorithm_receives_its_paths_and_belongs_to_their_contents():
    plugins = reads_its_weight()
    for folder, text in (("up", "1"), ("down", "-1")):
        Path(folder).mkdir()
        Path(folder, "w.txt").write_text(text)
    up, down = (
        quick(algorithm="mine", plugins=plugins, algorithm__weight=f"{n}/w.txt")
        for n in ("up", "down")
    )
    assert up.score > 70 > down.score
    assert len(records("out")) == 2
    assert set(dabench.load_results("out").cells["mean"]) == {up.score, down.score}
    Path("up/w.txt").write_text("2")
    assert sorted(dabench.load_results("out").runs["stale"]) == [False, True]
