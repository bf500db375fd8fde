"""WILDS against the official package, and end to end, on small copies in the real layouts."""

import functools
import importlib
import shutil
import sys
import types
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import wilds
from helpers.commands import cells
from helpers.runs import job_for, run_here, training

from dabench.errors import UserError
from dabench.training.sampler import BatchSampler

OFFICIAL = {
    "iwildcam": ("IWildCamDataset", ["location"], "F1-macro_all"),
    "camelyon17": ("Camelyon17Dataset", ["hospital"], "acc_avg"),
    "rxrx1": ("RxRx1Dataset", ["experiment"], "acc_avg"),
    "fmow": ("FMoWDataset", ["year"], "acc_worst_region"),
    "civilcomments": ("CivilCommentsDataset", ["black", "y"], "acc_wg"),
    "amazon": ("AmazonDataset", ["user"], "10th_percentile_acc"),
    "poverty": ("PovertyMapDataset", ["country"], "r_wg"),
}


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wilds")
    for name in OFFICIAL:
        getattr(wilds, name)(folder)
    wilds.tiny_encoder(folder / "encoder")
    return folder


def small(name, data_dir):
    if name in ("civilcomments", "amazon"):
        return {"model__name": str(data_dir / "encoder"), "lr": 0.01}
    return {"model": "small_cnn", "dataset__size": 16, "lr": 0.01, "optimizer": "adam"}


@pytest.fixture
def official(monkeypatch, data_dir):
    """The package, with no update check, and with what it needs to run on current libraries."""

    def scatter(src, index, dim_size, reduce):
        return src.new_zeros(dim_size).scatter_reduce(0, index, src, reduce, include_self=False)

    monkeypatch.setitem(sys.modules, "outdated", None)
    monkeypatch.setitem(sys.modules, "torch_scatter", types.SimpleNamespace(scatter=scatter))
    pytest.importorskip("wilds")

    def build(name, **arguments):
        module = importlib.import_module(f"wilds.datasets.{name}_dataset")
        with monkeypatch.context() as patch, pd.option_context("future.infer_string", False):
            patch.setattr(pd, "to_datetime", functools.partial(pd.to_datetime, format="ISO8601"))
            if name == "rxrx1":
                patch.setattr(
                    pd.Series, "values", property(lambda series: np.array(series._values))
                )
            return getattr(module, OFFICIAL[name][0])(root_dir=str(data_dir), **arguments)

    return build


@pytest.mark.parametrize(
    ("name", "trial"), [*((name, 0) for name in OFFICIAL), *(("poverty", t) for t in range(1, 5))]
)
def test_splits_groups_inputs_and_metrics_are_the_official_ones(official, data_dir, name, trial):
    theirs = official(name, **{"fold": "ABCDE"[trial]} if name == "poverty" else {})
    data = training(
        job_for(dataset=name, trial=trial, **small(name, data_dir)), data_dir=str(data_dir)
    ).data
    ours = data.sources["train"] | data.target
    if "In-distribution" in data.targets:
        ours["id_test" if "id_test" in theirs.split_dict else "id_val"] = data.targets[
            "In-distribution"
        ]["test"]
    for part, split in ours.items():
        domain, subset = split.loaded.domain, theirs.get_subset(part)
        assert domain.x.rows[split.rows].tolist() == subset.indices.tolist()
        y = domain.y[split.rows]
        assert y.tolist() == subset.y_array.flatten().tolist()

        fields = [theirs.metadata_fields.index(field) for field in OFFICIAL[name][1]]
        their_groups = np.unique(subset.metadata_array[:, fields], axis=0, return_inverse=True)[1]
        pairs = set(zip(domain.groups[split.rows], their_groups, strict=True))
        assert len(pairs) == len(set(their_groups)) == len(set(domain.groups[split.rows]))

        raw, stored = theirs.get_input(subset.indices[-1]), domain.x[split.rows[-1:]][0]
        if isinstance(raw, str):
            assert stored[stored >= 0].tolist() == data.dataset.inputs.tokenizer(raw)["input_ids"]
        else:
            assert np.array_equal(
                stored, raw if name == "poverty" else np.asarray(raw).transpose(2, 0, 1)
            )

        random = np.random.RandomState(1)
        wrong = y + random.randn(len(y)).astype(y.dtype) if name == "poverty" else 1 - y.clip(0, 1)
        predicted = np.where(random.rand(len(y)) < 0.3, wrong, y)
        expected = theirs.eval(
            torch.tensor(predicted).view_as(subset.y_array), subset.y_array, subset.metadata_array
        )[0]
        meta = {key: column[split.rows] for key, column in domain.meta.items()}
        assert data.dataset.task.score(predicted, y, meta) == pytest.approx(
            float(expected[OFFICIAL[name][2]]), abs=1e-5
        )


@pytest.mark.parametrize("name", OFFICIAL)
def test_five_algorithms_learn_select_and_report(cli, data_dir, name):
    algorithms = ["erm", "irm", "groupdro", "coral", "vrex"]
    given = {"steps": 60, "eval_every": 60, "trials": 1, "data_dir": str(data_dir), "batch_size": 6}
    # CivilComments' groups hold its label, so at full weight CORAL would align the signal away.
    given["algorithm__penalty_weight"] = 0.1
    assert run_here(datasets=[name], algorithms=algorithms, **given, **small(name, data_dir)) == 5
    rows = cells(cli("report", "out", "format=csv").out)
    least = 0.8 if name == "poverty" else 90
    assert {key: row["mean"] for key, row in rows.items() if float(row["mean"]) <= least} == {}
    assert (("official_validation", "CORAL", "In-distribution") in rows) == (
        name != "civilcomments"
    )
    assert next(iter(rows.values()))["metric"] in cli("report", "out").out


def test_a_batch_holds_a_few_distinct_groups(data_dir):
    job = job_for("groupdro", dataset="iwildcam", **small("iwildcam", data_dir))
    data = training(job, data_dir=str(data_dir)).data
    sampler, seen = BatchSampler(data, 0, 0, None), set()
    for step in range(30):
        batch = sampler.assemble(*sampler.draw(step))
        assert batch.by_domain(torch.from_numpy(data.groups())[batch.index]).tolist() == [
            [g] * 8 for g in batch.domains.tolist()
        ]
        assert len(set(batch.domains.tolist())) == 2
        seen |= set(batch.domains.tolist())
    assert seen == set(range(6))


@pytest.mark.parametrize("name", ["camelyon17", "poverty"])
def test_the_official_model_takes_a_step(data_dir, name):
    run = training(job_for(dataset=name, dataset__size=32, batch_size=2), data_dir=str(data_dir))
    sampler = BatchSampler(run.data, 0, 0, None)
    assert run.loop.algorithm.update(sampler.assemble(*sampler.draw(0)))["loss"].isfinite()


def test_import_and_check(cli, data_dir, capsys):
    archive = shutil.make_archive("archive", "gztar", data_dir / "camelyon17_v1.0")
    cli("data", "import", "camelyon17", archive, "data_dir=data", "any_count=true")
    lost = next(Path("data/camelyon17_v1.0").rglob("*.png"))
    lost.unlink()
    with pytest.raises(Exception, match="not 302,436"):
        cli("data", "check", "camelyon17", "data_dir=data")
    assert lost.name in capsys.readouterr().out
    with pytest.raises(UserError, match=lost.name):
        cli("train", "dataset=camelyon17", "data_dir=data")
