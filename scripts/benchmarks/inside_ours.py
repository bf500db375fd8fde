"""inside_ours.py updates|resnet DEVICE ...: prints dabench's timings as JSON."""

import itertools
import json
import os
import sys
from typing import Any

import numpy as np
import torch
from stopwatch import BATCH, DOMAINS, PHOTO_BATCH, PICTURES, median_seconds

from dabench.config.options import Options
from dabench.config.recipe import Job
from dabench.config.registry import Registry
from dabench.config.resolve import resolve
from dabench.training.evaluation import Evaluator
from dabench.training.feed import Feed
from dabench.training.frozen import extract
from dabench.training.inputs import Split
from dabench.training.run import assemble


def prepared(given: dict[str, Any], **options: str) -> tuple[Any, Any, Any]:
    """The data, the algorithm, and a function that takes its next step, batch and all."""
    recipe = resolve(Registry(), given)
    target, *sources = recipe.domains
    job = Job(recipe, tuple(sources[:DOMAINS]), (target,), 0, 0)
    data, algorithm = assemble(job, Options.of(Registry(), options, "benchmark"))
    feed, steps = Feed(data, 0, None), itertools.count()

    def step() -> list[float]:
        algorithm.before_step(number := next(steps))
        return list(map(float, algorithm.update(feed.assemble(*feed.draw(number))).values()))

    return data, algorithm, step


def update(name: str, device: str) -> float:
    given = {"dataset": "rotated_mnist_mini", "model": "mnist_cnn", "batch_size": BATCH}
    given |= {"algorithm": name} | ({"algorithm.train_context": False} if name == "ARM" else {})
    step = prepared(given, device=device)[2]
    return median_seconds(lambda: [step(), step()], 3) / 2


def resnet(device: str, data_dir: str) -> dict[str, float]:
    given = {"dataset": "pacs", "algorithm": "erm", "batch_size": PHOTO_BATCH}
    given["model.weights"] = os.environ["BENCHMARK_WEIGHTS"]
    data, algorithm, step = prepared(given, device=device, data_dir=data_dir)
    evaluator = Evaluator(algorithm, data, Registry())
    pictures = Split(data.target["test"].loaded, np.arange(PICTURES))
    files = data.dataset.streams[data.job.held_out[0]]
    files.paths = files.paths[:PICTURES]

    def evaluate() -> None:
        with evaluator.reading():
            evaluator.score(algorithm, pictures)

    timings = {
        "step": median_seconds(step, 3),
        "evaluation": median_seconds(evaluate, 1) / PICTURES,
    }
    backbone = algorithm.featurizer.eval()
    extraction = median_seconds(
        lambda: extract(backbone, data.dataset, files, torch.device(device), ""), 1
    )
    return timings | {"feature extraction": extraction / PICTURES}


if __name__ == "__main__":
    _, work, device, *rest = sys.argv
    print(
        json.dumps(
            resnet(device, *rest) if work == "resnet" else {n: update(n, device) for n in rest}
        )
    )
