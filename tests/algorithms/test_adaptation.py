"""What the adaptation methods achieve where the truth is known, and the images of them."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from helpers.commands import cells
from helpers.layouts import write_image_tree
from helpers.paths import PLUGINS
from helpers.runs import job_for, run_here, training
from PIL import Image

from dabench.data.toys import SelectionBias
from dabench.errors import UserError


def last_score(job):
    return training(job).run()["curves"][f"test/{job.held_out[0]}"][-1]


@pytest.mark.parametrize("mode", ["reweight", "resample"])
def test_importance_weights_match_the_true_ratio_and_help(mode):
    given = {"dataset": "selection_bias", "steps": 400}
    run = training(job_for("importance_weighting", algorithm__mode=mode, **given))
    record = run.run()
    split = run.data.sources["source"]["train"]
    true = SelectionBias.density_ratio(split.loaded.domain.x[split.rows])
    assert np.abs(run.loop.algorithm.weights.numpy() - true).mean() < 0.15
    assert record["findings"]["effective_sample_size"] == pytest.approx(
        true.sum() ** 2 / (true**2).sum(), rel=0.2
    )
    assert "warning" not in record["findings"]
    assert record["curves"]["test/target"][-1] > last_score(job_for(**given)) + 0.1


def test_a_source_that_does_not_cover_the_target_is_said_so(cli):
    run_here(
        datasets=["blended_digits_mini"], algorithms=["importance_weighting"], steps=2, trials=1
    )
    assert "the source does not cover the target" in cli("report", "out").out


@pytest.mark.parametrize("method", ["em", "bbse"])
def test_prior_correction_recovers_the_targets_prior(method):
    given = {
        "dataset": "two_moons",
        "dataset__shift": "prior",
        "dataset__noise": 0.45,
        "steps": 300,
    }
    record = training(job_for("prior_correction", algorithm__method=method, **given)).run()
    assert record["findings"]["target_prior"] == pytest.approx([0.15, 0.85], abs=0.05)
    assert record["curves"]["test/target"][-1] > last_score(job_for(**given)) + 0.03


def test_the_second_table_shows_the_gap_covered(cli):
    algorithms = ["train_on_target", "importance_weighting", "erm"]
    run_here(datasets=["selection_bias"], algorithms=algorithms, selections=["last"], steps=200)
    rows = cells(cli("report", "out", "format=csv").out)
    low, own, high = (float(row["mean"]) for key, row in rows.items() if key[2] == "Avg")
    assert [key[1] for key in rows if key[2] == "Avg"] == [
        "Source only",
        "Importance weighting",
        "Train on target",
    ]
    assert f"({100 * (own - low) / (high - low):.1f}%)" in cli("report", "out").out


@pytest.mark.parametrize("rule", ["training_domain", "importance_weighted"])
def test_a_rule_that_cannot_see_the_adapting_takes_the_last_step(cli, rule):
    keys = ["dataset=two_moons", "algorithm=adda", "steps=40", "eval_every=5", "output_dir=out"]
    printed = cli("train", *keys, f"selection={rule}").out
    record = json.loads(next(Path("out").rglob("record.json")).read_text())
    assert len(record["steps"]) == 5
    last = 100 * record["curves"]["test/target"][-1]
    assert f"{last:.1f}, at step 39" in printed
    kept = json.loads(cli("evaluate", "out", "format=json").out)
    assert (kept["step"], kept["score"]) == (39, pytest.approx(last))


def test_pairs_get_columns_and_oracles_a_label(cli):
    rules = ["dev", "oracle_best"]
    run_here(
        setting="adaptation", transductive=True, pairs=["a>c", "C → b"], selections=rules, trials=1
    )
    printed = cli("report", "out").out
    assert all(
        text in printed
        for text in ("a→c", "c→b", "transductive", "set (oracle)", "what each rule loses")
    )


def test_evaluate_gives_classes_and_predictions(cli):
    with pytest.raises(UserError, match=r"no run .* kept its model"):
        cli("evaluate", ".")
    cli("train", "dataset=blobs", "dataset.noise=0.7", f"plugins={PLUGINS}")
    found = json.loads(cli("evaluate", "outputs", "format=json", "predictions=p.csv").out)
    rows = list(csv.DictReader(Path("p.csv").read_text().splitlines()))
    matrix = np.zeros((3, 3), int)
    np.add.at(matrix, tuple([int(row[key]) for row in rows] for key in ("label", "prediction")), 1)
    assert matrix.tolist() == found["confusion"]
    assert found["score"] == pytest.approx(100 * matrix.trace() / 120)
    assert found["classes"][1]["recall"] == pytest.approx(100 * matrix[1, 1] / matrix[1].sum())
    source = json.loads(cli("evaluate", "outputs", "format=json", "target=A").out)
    assert (source["split"], source["examples"]) == ("val", 30)


@pytest.mark.parametrize(("offset", "low", "high"), [(-0.1, 0, 0.9), (3, 1.9, 2)])
def test_the_proxy_a_distance_spans_its_range(cli, offset, low, high):
    cli(
        "train",
        "dataset=blobs",
        "sources=[b]",
        f"dataset.target_offset={offset}",
        f"plugins={PLUGINS}",
    )
    line = next(
        line
        for line in cli("plot", "distance", "outputs").out.splitlines()
        if line.startswith("Before")
    )
    assert low <= float(line.split()[-1]) <= high


@pytest.mark.parametrize(
    ("kind", "keys"),
    [
        ("features", "dataset=two_moons dataset.examples=100 algorithm=dann"),
        ("boundary", "dataset=selection_bias algorithm=importance_weighting"),
        (
            "translations",
            "dataset=blended_digits_mini algorithm=cyclegan algorithm.semantic=true",
        ),
        ("gallery", "dataset=colored_mnist_mini"),
        ("gallery", "dataset=two_moons"),
    ],
)
def test_each_image_is_drawn(cli, kind, keys):
    if kind != "gallery":
        cli("train", *keys.split(), "steps=5")
    cli("plot", kind, keys if kind == "gallery" else "outputs")
    assert len(Image.open(f"{kind}.png").getcolors(10**6)) > 100


def test_addas_source_model_stands_still_under_live_batch_norm(tmp_path):
    given = {"dataset__path": str(write_image_tree(tmp_path / "t", "ab")), "dataset__size": 32}
    given |= {"model": "resnet18", "model__pretrained": False, "batch_size": 4, "eval_every": 1}
    job = job_for("adda", dataset="folder", setting="adaptation", steps=8, **given)
    losses = training(job, ("source_val", "probes.source_loss")).run()["curves"][
        "probes.source_loss"
    ]
    assert (len(losses), len(set(losses))) == (4, 1)
