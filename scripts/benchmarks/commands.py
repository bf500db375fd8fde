"""Sweeps, reports and start-up. The logs and records are generated, and say so in their names."""

import json
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, product

import orjson
from benchmarks.bench import Bench, compare, state
from benchmarks.steps import NAMES

from dabench.records.run import header
from dabench.sweep.planning import load_sweep

RULES = "selection=[training_domain,leave_one_domain_out,oracle]"


def sweep(bench: Bench) -> None:
    keys = ["dataset=colored_mnist_mini", "algorithm=erm", "target=-90%", "steps=101"]
    keys += ["eval_every=50", "batch_size=32", "threads=1", "keep_model=false"]
    pooled = bench.ours("sweep", "demo", *keys, "trials=100", "workers=2", *bench.where())
    start = time.perf_counter()
    with ThreadPoolExecutor(2) as two:
        list(
            two.map(
                lambda trial: bench.ours("train", *keys, f"trial={trial}", *bench.where()),
                range(100),
            )
        )
    compare(
        "100 short runs, against a `dabench train` for each",
        time.perf_counter() - start,
        pooled.seconds,
    )


def logs(bench: Bench) -> None:
    folder, chance = bench.folder(), random.Random(0)
    held_out = [*combinations(range(3), 1), *combinations(range(3), 2)]
    plan = list(product(NAMES, held_out, range(3), range(20)))
    for number, (algorithm, envs, trial, draw) in enumerate(plan):
        run = folder / f"{number:032x}"
        args = {
            "algorithm": algorithm,
            "dataset": "Debug28",
            "test_envs": envs,
            "trial_seed": trial,
        }
        args |= {
            "hparams_seed": draw,
            "seed": number,
            "steps": 4301,
            "checkpoint_freq": 100,
            "hparams": None,
        }
        args |= {
            "data_dir": "data",
            "output_dir": run.name,
            "holdout_fraction": 0.2,
            "skip_model_save": False,
        }
        hparams = {
            "lr": 10 ** -(3 + draw / 20),
            "batch_size": 32,
            "weight_decay": 0.0,
            "resnet18": False,
        }
        hparams |= {"class_balanced": False, "data_augmentation": True, "resnet_dropout": 0.0}
        names = [
            "loss",
            "epoch",
            "step_time",
            *(f"env{e}_{s}_acc" for e in range(3) for s in ("in", "out")),
        ]
        records = (
            {"args": args, "hparams": hparams, "step": step}
            | {name: chance.random() for name in names}
            for step in range(0, 4301, 100)
        )
        run.mkdir()
        (run / "results.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        (run / "done").touch()
    ours = bench.ours("report", folder, RULES, "spread=sem")
    theirs = bench.theirs("collect_results", "--input_dir", folder)
    work = f"`report` on {44 * len(plan):,} DomainBed records"
    compare(work, theirs.seconds, ours.seconds)
    compare(f"{work}, peak memory", theirs.gigabytes, ours.gigabytes, "GB")
    their_rows, our_rows = (
        [
            line.replace("+/-", "±").split()[1:10]
            for line in side.output.splitlines()
            if line.startswith("IRM")
        ][::2]
        for side in (theirs, ours)
    )
    assert our_rows == their_rows, "the two reports disagree"


def records(bench: Bench) -> None:
    """As many runs as the leaderboard has, each with the 51 checkpoints of its longest records."""
    folder, chance = bench.folder(), random.Random(0)
    sets = [{"name": "rotated_mnist_mini", "label": f"Generated {n}"} for n in range(4)]
    sets += [{"name": "colored_mnist_mini", "label": "Generated 4"}]
    plan = load_sweep("leaderboard", {"datasets": sets, "output_dir": str(folder)}).plan
    plan.save(folder)
    sample = bench.folder()
    bench.ours("train", "steps=51", "eval_every=1", f"output_dir={sample}")
    record = json.loads(next(sample.rglob("record.json")).read_text()) | {"code": {}}
    curves = [[chance.random() for _ in range(51)] for _ in range(1000)]
    jobs = plan.jobs().values()
    for job in jobs:
        names = [f"test/{name}" for name in job.held_out]
        if len(job.held_out) == 1:
            names += [
                f"target_val/{job.held_out[0]}",
                *(f"source_val/{name}" for name in job.sources),
            ]
        own = {
            "curves": {name: chance.choice(curves) for name in names},
            "measures": sorted(plan.measures_of(job)),
        }
        job.folder(folder).mkdir(parents=True)
        (job.folder(folder) / "record.json").write_bytes(orjson.dumps(record | header(job) | own))
    for arguments in (
        ["report", folder, RULES],
        ["status", folder],
        ["sweep", "leaderboard", "dry_run=true"],
    ):
        timing = bench.ours(*arguments)
        work = (
            "Planning the leaderboard"
            if arguments[0] == "sweep"
            else f"`{arguments[0]}` on {len(jobs):,} runs"
        )
        state(work, timing.seconds, remark=f"{timing.gigabytes:.2f} GB")


def startup(bench: Bench) -> None:
    for arguments in ("--help", "train --help", "list", "train algorithm=irn", "sweep dmeo"):
        command = (sys.executable, "-m", "dabench", *arguments.split())
        times = sorted(bench.time(*command, may_fail=True).seconds for _ in range(3))
        state(f"`dabench {arguments}`", times[1])
