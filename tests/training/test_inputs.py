"""What reaches the data, and what of the data reaches an algorithm."""

from pathlib import Path

import numpy as np
import pytest
import torch
from helpers.layouts import write_pairs
from helpers.plugins import quick, write_plugin
from helpers.runs import job_for, records, run_here, training

import dabench
from dabench import Algorithm, Dataset, Domain, UserError
from dabench.algorithms import ERM, Stage
from dabench.algorithms.common.alignment import encode
from dabench.data.tasks import Classification, Task


def test_a_searched_argument_of_the_dataset_reaches_it():
    plugins = write_plugin(
        {"dataset/noisy.yaml": "defaults: [two_moons]\nsearch: {noise: 'U(1, 5)'}"}
    )
    run_here(datasets=["noisy"], plugins=[plugins], steps=60, trials=1, draws=2)
    clean, noisy = (
        record["curves"]["source_val/source"][-1] for _, record in sorted(records("out").items())
    )
    assert clean > 0.9 > 0.8 > noisy
    cell = dabench.load_results("out").cells.iloc[0]
    assert (cell["algorithm"], cell["draws"], cell["marks"]) == ("Source only", 2, "")


def peeking(read, unlabelled=True):
    def stages(self):
        return [Stage("train", 2, self.update, before=read)]

    return type("Peeking", (ERM,), {"stages": stages, "unlabelled": unlabelled})


@pytest.mark.parametrize(
    ("setting", "unlabelled", "read", "message"),
    [
        (
            "generalization",
            True,
            lambda data: data.target(torch.clone, "test"),
            "needs an adaptation setting",
        ),
        (
            "generalization",
            True,
            lambda data: data.target(torch.clone, "val"),
            "needs an adaptation setting",
        ),
        ("adaptation", False, lambda data: data.target(torch.clone, "train"), "unlabelled: true"),
        ("adaptation", True, lambda data: data.target(torch.clone, "test"), "unknown split"),
        ("adaptation", True, lambda data: data.source(torch.clone, "test"), "unknown split"),
        ("semi_supervised", True, lambda data: data.target(torch.clone, "shots"), "unknown split"),
        ("generalization", True, lambda data: data.measure("test"), "no attribute 'measure'"),
    ],
)
def test_an_algorithm_reaches_only_what_it_is_allowed(setting, unlabelled, read, message):
    with pytest.raises(UserError, match=message):
        quick(algorithm=peeking(read, unlabelled), setting=setting)


def test_a_measure_reaches_no_target_in_generalization():
    evaluator = training(job_for()).loop.evaluator
    with pytest.raises(ValueError, match="needs an adaptation setting"):
        evaluator.measure("dabench.selection.validators.information")


def test_shots_from_an_official_test_split_follow_the_trial(tmp_path):
    data_dir = str(write_pairs(tmp_path / "data"))

    def shots(trial):
        job = job_for(
            dataset="mnist_to_usps",
            setting="semi_supervised",
            transductive=True,
            shots=1,
            trial=trial,
        )
        return sorted(training(job, data_dir=data_dir).data.target["shots"].rows)

    assert shots(0) == shots(0) != shots(1)


class Points(Dataset):
    """Any number of points, and a gain. The labels are their centre, and the points themselves."""

    domains = ("near", "far", "test")
    offers = ()

    class task(Task):
        outputs, metric, higher_is_better, scale = 1, "error", False, 1.0

        def losses(self, outputs, y):
            return (outputs[:, 0] - y["centre"]).square()

        def predictions(self, outputs):
            return outputs[:, 0]

        def score(self, predicted, y, meta):
            return np.mean(
                [
                    abs(own - points.mean())
                    for own, points in zip(predicted, y["points"], strict=True)
                ]
            )

    task = task()

    def load(self, domain, trial):
        random = np.random.RandomState(self.domains.index(domain))
        points = [random.rand(random.randint(1, 6)) for _ in range(100)]
        y = {"centre": np.array([own.mean() for own in points]), "points": points}
        return Domain({"points": points, "gain": np.ones((100, 1))}, y)

    def joint_transform(self, x, y):
        shifts = torch.randn(len(x["points"]))
        moved = [points + shift for points, shift in zip(x["points"], shifts, strict=True)]
        return x | {"points": moved}, y and {"centre": y["centre"] + shifts, "points": moved}

    def collate(self, x):
        return torch.stack([points.mean() for points in x["points"]])[:, None] * x["gain"]


class Line(torch.nn.Linear):
    def __init__(self, input_shape):
        assert input_shape == {"points": None, "gain": (1,)}
        super().__init__(1, 4)


class Checking(Algorithm):
    def loss(self, batch):
        assert all(map(torch.equal, batch.x["points"], batch.y["points"]))
        assert batch.target is None or len(batch.unlabelled["points"]) == 8
        return encode(self, batch).supervised


@pytest.mark.parametrize(
    ("algorithm", "setting"),
    [("irm", "generalization"), ("dann", "adaptation"), (Checking, "adaptation")],
)
def test_structured_inputs_and_labels_move_together(algorithm, setting):
    keys = {"algorithm.anneal_steps": 999} if algorithm == "irm" else {}
    run = dabench.train(
        dataset=Points,
        model=Line,
        algorithm=algorithm,
        setting=setting,
        steps=200,
        batch_size=8,
        lr=0.02,
        **keys,
    )
    assert run.score < 0.05


def test_the_old_name_of_the_holdout_fraction_is_refused():
    class Old(Dataset):
        domains, task, val_share = ("a", "b"), Classification(2), 0.5

    with pytest.raises(UserError, match="holdout_fraction"):
        dabench.train(dataset=Old)
    assert not list(Path().rglob("record.json"))
