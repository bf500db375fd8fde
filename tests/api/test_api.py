"""The Python API, with names, classes and torch datasets."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers.layouts import write_image_tree, write_random_weights, write_vectors
from helpers.plugins import quick
from PIL import Image
from torch.utils.data import Dataset, TensorDataset
from torchvision import datasets, transforms

import dabench
from dabench.algorithms import CDAN, CORAL, ERM
from dabench.data import torch_datasets

SIGN = 1


class Mine(dabench.Algorithm):
    def __init__(self, setup, weight: float = 1.0):
        super().__init__(setup)
        self.weight = weight

    def loss(self, batch):
        return SIGN * self.weight * self.task.loss(self(batch.x), batch.y)


def clouds(shift=0.0, separation=3.0):
    generator = torch.Generator().manual_seed(int(10 * shift))
    y = torch.arange(200) % 2
    return TensorDataset(
        torch.randn(200, 5, generator=generator) + separation * y[:, None] + shift, y
    )


def test_the_api_prints_nothing_and_gives_what_the_commands_print(cli, capsys, monkeypatch):
    monkeypatch.setattr("dabench.errors.LOG.level", 0)
    monkeypatch.setattr("dabench.errors.LOG._cache", {})
    run = dabench.train(dataset="two_moons", algorithm="dann", steps=50, output_dir="out")
    assert tuple(capsys.readouterr()) == ("", "")
    assert (
        f"{run}\n"
        == cli("train", "dataset=two_moons", "algorithm=dann", "steps=50", "output_dir=out").out
    )
    results = dabench.load_results(Path("out"))
    assert results.cells["mean"][0] == run.score
    assert f"{results}\n" == cli("report", "out").out
    csv = pd.read_csv(io.StringIO(cli("report", "out", "format=csv").out))
    assert (list(results.cells), results.runs["folder"].tolist()) == (list(csv), [run.folder])
    assert results.curves.set_index("step")["test/target"][run.step] == run.score


def test_a_sweep_takes_classes_beside_names():
    items = ["erm", Mine, {"name": Mine, "label": "Backwards", "weight": 0}, CORAL]
    keys = {"datasets": "two_moons", "steps": 30, "trials": np.int64(2), "output_dir": Path("out")}
    results = dabench.run_sweep("demo", algorithms=items, **keys)
    scores = results.cells.query("target == 'Avg'").set_index("algorithm")["mean"]
    assert scores["Mine"] == scores["Source only"] != scores["Backwards"]
    assert (set(results.cells["marks"]), results.notes, len(results.runs)) == ({""}, [], 8)
    assert "8 runs, 0 to do" in str(
        dabench.run_sweep("demo", algorithms=items, dry_run=True, rerun="stale", **keys)
    )
    later = dabench.load_results("out")
    pd.testing.assert_frame_equal(later.cells, results.cells)
    assert "not checked for staleness: the code or data of Mine," in later.notes[0]


def test_a_class_is_trained_again_when_what_it_names_changes(monkeypatch):
    first = quick(algorithm=Mine)
    written = (first.folder / "record.json").stat().st_mtime_ns
    monkeypatch.setattr(Mine.loss, "__doc__", "Words.")
    assert quick(algorithm=Mine).score == first.score > 70
    assert (first.folder / "record.json").stat().st_mtime_ns == written
    monkeypatch.setitem(globals(), "SIGN", -1)
    assert quick(algorithm=Mine).score < 60


def test_a_subclass_takes_its_parents_entry():
    class Stronger(CORAL):
        search = {"penalty_weight": [7.0]}  # noqa: RUF012

    class Conditional(CDAN):
        pass

    assert quick(algorithm=Stronger, draw=1).config.algorithm.arguments == {"penalty_weight": 7.0}
    assert quick(algorithm=Conditional).score == quick(algorithm="cdann").score
    assert quick(algorithm=ERM).config.algorithm.label == "Source only"


def test_an_argument_with_no_default_must_be_given():
    class Needy(Mine):
        def __init__(self, setup, weight):
            super().__init__(setup, weight)

    with pytest.raises(dabench.UserError, match=r"algorithm\.weight has no default"):
        quick(algorithm=Needy)
    assert quick(algorithm=Needy, algorithm__weight=1).score > 70


def test_a_function_is_a_rule():
    def earliest(candidates):
        return -candidates["step"]

    assert quick(selection=earliest).step == 0


def test_torch_datasets_train_sweep_and_reload():
    data = {"a": clouds(), "b": clouds(0.2), "c": clouds(0.4)}
    run = dabench.train(dataset=data, algorithm=Mine, steps=50, output_dir="out")
    model = dabench.load_model(run.folder)
    x, y = data["c"].tensors
    assert (run.score > 95, model.classes, model.training) == (True, ["0", "1"], False)
    assert (model(x).argmax(dim=1) == y).float().mean() > 0.95
    assert torch.equal(model(x), dabench.load_model(run.folder, dataset=data)(x.numpy()))
    hard = {name: clouds(separation=0.0) for name in data}
    results = dabench.run_sweep(
        datasets=[data, hard],
        algorithms=[Mine],
        targets="c",
        trials=1,
        steps=50,
        output_dir="out",
        workers=1,
    )
    easy, chance = results.cells.query("target == 'c'")["mean"]
    assert (easy, chance < 65, results.cells["dataset"].nunique()) == (run.score, True, 2)


def test_torchvisions_folders_share_one_class_map_and_augment_afresh():
    write_image_tree(Path("t"), "a", ["ant", "cat", "dog"], each=10)
    write_image_tree(Path("t"), "b", ["ant", "cat", "dog"], each=10)
    for path in [*Path("t/b/ant").iterdir()]:
        path.unlink()
    Path("t/b/ant").rmdir()
    data = {
        "a": datasets.ImageFolder("t/a", transforms.RandomHorizontalFlip()),
        "b": datasets.ImageFolder("t/b"),
    }
    contents = torch_datasets.read(data)
    assert [isinstance(domain.x, np.ndarray) for domain in contents.domains.values()] == [
        False,
        True,
    ]
    first, second = (
        dabench.train(dataset=data, steps=40, batch_size=8, output_dir=name) for name in "xy"
    )
    assert first.score == second.score == 100
    x = [Image.open("t/b/dog/0.jpg")]
    assert torch.equal(dabench.load_model("x")(x), (model := dabench.load_model("y"))(x))
    assert model.classes[model(x).argmax()] == "dog"


@pytest.mark.parametrize(
    ("item", "message"),
    [
        (torch.zeros(3), "must be pairs"),
        ((torch.zeros(3), -1), "numbered from 0"),
        ((torch.zeros(3), 1.0), "whole floats"),
        ((torch.zeros(3), [0, 1]), "dataset.task"),
    ],
)
def test_torch_datasets_that_are_unclear_are_refused(item, message):
    class Odd(Dataset):
        def __len__(self):
            return 10

        def __getitem__(self, index):
            return item

    with pytest.raises(dabench.UserError, match=message):
        dabench.train(dataset={"a": Odd(), "b": Odd()})


@pytest.mark.parametrize("frozen", [True, False])
def test_a_model_of_photos_goes_from_files_to_what_evaluate_predicts(cli, frozen):
    keys = {
        "dataset.path": write_image_tree(Path("t"), "ab", each=10),
        "dataset.size": 32,
        "model.frozen": frozen,
    }
    keys |= {
        "model.name": "resnet10t",
        "model.weights": write_random_weights(Path("w.safetensors")),
    }
    run = dabench.train(dataset="folder", model="timm", steps=2, batch_size=4, **keys)
    cli("evaluate", run.folder, "predictions=p.csv")
    expected, model = pd.read_csv("p.csv"), dabench.load_model(run.folder)
    pixels = torch.stack(
        [transforms.functional.to_tensor(Image.open(path)) for path in expected["file"]]
    )
    for raw in (expected["file"].tolist(), pixels):
        confidence, predicted = model(raw).softmax(dim=1).max(dim=1)
        assert [model.classes[number] for number in predicted] == expected["prediction"].tolist()
        np.testing.assert_allclose(confidence.detach(), expected["confidence"], atol=1e-5)


def test_a_model_of_vectors_scales_them_as_its_dataset_did():
    keys = {"dataset.path": write_vectors(Path("v")), "dataset.unit_length": True}
    model = dabench.load_model(dabench.train(dataset="features", steps=5, **keys).folder)
    x = np.load("v/c.npz")["x"]
    torch.testing.assert_close(model(x), model(10 * x))


def test_what_a_class_logs_to_its_own_list_is_no_edit():
    steps = []

    class Logging(Mine):
        def before_step(self, step):
            steps.append(step)

    assert quick(algorithm=Logging).score == quick(algorithm=Logging).score
    assert steps == list(range(20))
