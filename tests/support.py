"""Shortcuts that many tests share."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from dabench.config.options import RuntimeConfig
from dabench.config.recipe import Job
from dabench.config.registry import Registry
from dabench.config.resolve import resolve
from dabench.sweep import file, planning, worker
from dabench.sweep.status import survey
from dabench.training.run import Training

ROOT = Path(__file__).parents[1]
PLUGINS = Path(__file__).with_name("plugins")
REGISTRY = Registry.with_plugins([PLUGINS])
LEADERBOARD = ["erm", "irm", "groupdro", "mixup", "mldg", "coral", "mmd"]
LEADERBOARD += ["dann", "cdann", "mtl", "sagnet", "arm", "vrex", "rsc"]
FORMS = [
    (entry.name, setting)
    for entry in Registry().entries("algorithm")
    for setting in entry.get("settings", ["generalization"])
]


def job_for(algorithm="erm", sources=None, target=None, trial=0, draw=0, **given):
    """Keys are written with `__` for a dot."""
    given = {key.replace("__", "."): value for key, value in given.items()}
    recipe = resolve(REGISTRY, {"dataset": "blobs", "algorithm": algorithm} | given)
    sources, target = planning.column(recipe, sources, target or recipe.targets[-1])
    return Job(recipe, sources, (target,), trial, draw)


def training(job, measures=("source_val",), keep=None, observer=None, **options):
    options = RuntimeConfig.of(REGISTRY, {"output_dir": "out", "device": "cpu"} | options, "")
    job.folder(options.output_dir).mkdir(parents=True, exist_ok=True)
    return Training(job, options, frozenset(measures), keep, observer)


def final_weights(job, **options):
    """With the target scored throughout, the loop leaves the last weights in place."""
    run = training(job, ("source_val", "test"), **options)
    assert run.run()["outcome"] == "done"
    return run.loop.algorithm.state_dict()


def same(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[k], second[k]) for k in first)


def stable(record):
    """A record without its timings."""
    record = json.loads(record.read_text()) if isinstance(record, Path) else record
    return json.loads(json.dumps({k: v for k, v in record.items() if k != "seconds"}))


def sweep_of(**given):
    given = {key.replace("__", "."): value for key, value in given.items()}
    usual = {"datasets": ["blobs"], "algorithms": ["erm"], "plugins": [str(PLUGINS)]}
    usual |= {"output_dir": "out", "device": "cpu", "trials": 2}
    return planning.plan_sweep(file.normalise(usual | given), {}, "test")


def run_here(**given):
    """Runs what a sweep lacks with no worker processes. Returns how many runs that was."""
    sweep = sweep_of(**given)
    sweep.plan.save(sweep.options.output_dir)
    todo = work.orders_for(
        sweep.plan, survey(sweep.plan, sweep.options.output_dir), sweep.options, None
    )
    for order in todo:
        outcome = worker.run_job(order, sweep.options)
        assert outcome.state in ("done", "diverged"), outcome.message
    return len(todo)


def command(*arguments):
    return [sys.executable, "-m", "dabench", *map(str, arguments)]


def dabench(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, text=True, **options)


def cells(text):
    """A CSV report of one dataset, by rule, row and target."""
    rows = csv.DictReader(io.StringIO(text))
    return {(row["selection"], row["algorithm"], row["target"]): row for row in rows}


def write_image(path, colour=(200, 30, 30), size=(16, 16), **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.RandomState(len(str(path.name))).randint(20, size=(size[1], size[0], 3))
    Image.fromarray((noise + colour).astype(np.uint8)).save(path, **options)
    return path


def write_image_tree(root, domains, classes=("cat", "dog"), each=5):
    """Each class has a colour of its own."""
    for domain in domains:
        for number, name in enumerate(classes):
            for index in range(each):
                write_image(root / domain / name / f"{index}.jpg", np.roll((200, 30, 30), number))
    return root
