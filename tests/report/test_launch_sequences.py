"""However a folder came to be, an unmarked cell is what a clean launch of its config gives."""

import random
from pathlib import Path

import pytest
from helpers.paths import PLUGINS
from helpers.plugins import weighted
from helpers.runs import run_here

import dabench
from dabench.errors import UserError

CODE = """
import os
import torch
from dabench import Algorithm

class Mine(Algorithm):
    def __init__(self, setup, weight):
        super().__init__(setup)
        self.weight, self.calls = weight, 0
        if os.environ.get("FAIL") and torch.initial_seed() % 2:
            raise RuntimeError("the node went down")

    def loss(self, batch):
        self.calls += 1
        scale = float("nan") if self.weight == 3 and self.calls > 2 else 1
        return scale * self.task.loss(self(batch.x) * self.weight * FACTOR, batch.y)
"""
COMMON = {"steps": 5, "eval_every": 2}


def edit(folder, factor, weight):
    entry = f"_target_: mine.Mine\nweight: {weight}.0\n"
    return [str(PLUGINS), weighted(CODE.replace("FACTOR", str(factor)), entry, folder)]


def random_launch(choose):
    return {
        "algorithms": choose([["erm"], ["mine"], ["erm", "mine"], ["erm", "mine"]]),
        "trials": choose([1, 2]),
        "draws": choose([1, 1, 2]),
        "dataset__noise": choose([0.9, 0.9, 0.9, 1.5]),
        "rerun": choose([[], [], ["stale"]]),
    } | choose([{"targets": ["a"]}, {"targets": ["a", "b"]}, {"pairs": ["a>b"]}])


@pytest.mark.parametrize("seed", range(6))
def test_no_unmarked_cell_differs_from_a_clean_launch(seed, monkeypatch):
    choose, factor, weight = random.Random(seed).choice, 1, 1
    asked = {}
    for _ in range(6):
        factor, weight = choose([factor, factor, -factor]), choose([weight, weight, 1, 2, 3])
        launch, plugins = random_launch(choose), edit("mine", factor, weight)
        monkeypatch.setenv("FAIL", choose(["", "", "yes"]))
        try:
            run_here(**COMMON, **launch, plugins=plugins)
        except UserError as error:
            assert "the node went down" in str(error)
        for name in launch["algorithms"]:
            own = weight if name == "mine" else None
            key = (name, own, launch["dataset__noise"], "pairs" in launch)
            trials, draws = asked.get(key, (0, 0))
            asked[key] = max(trials, launch["trials"]), max(draws, launch["draws"])

    monkeypatch.setenv("FAIL", "")
    checked = 0
    sections = dabench.load_results("out", plugins=plugins).report.sections
    for _, group, heading, cell in (place for results in sections for place in results.each_cell()):
        if cell.marks or heading == "Avg":
            continue
        values, name = group.config.values, group.config.names["algorithm"]
        own, noise = values.get("algorithm.weight"), values["dataset.noise"]
        trials, draws = asked[name, own, noise, "→" in heading]
        clean = f"clean{(checked := checked + 1)}"
        run_here(
            **COMMON | {"pairs" if "→" in heading else "targets": [heading]},
            algorithms=[{"name": name, "weight": own} if own else name],
            plugins=plugins,
            dataset__noise=noise,
            trials=trials,
            draws=draws,
            output_dir=clean,
        )
        right = dabench.load_results(Path(clean), plugins=plugins).cells.iloc[0]
        assert (cell.mean, len(cell.scores), "") == (right["mean"], trials, right["marks"])
        assert own != 3, "its runs diverge"
    assert checked
