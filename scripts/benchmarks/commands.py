"""Sweeps, reports and start-up. The logs and records are generated, and say so in their names."""

import json
import random
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, product
from pathlib import Path

import orjson
from benchmarks.bench import Bench, compare, state
from benchmarks.steps import NAMES

from dabench.records.ledger import remember
from dabench.records.run import header
from dabench.sweep.planning import plan_sweep

RULES = "selection=[training_domain,leave_one_domain_out,oracle]"


def sweep(bench: Bench) -> None:
    keys = ["dataset=colored_mnist_mini", "algorithm=erm", "target=-90%", "steps=101"]
    keys += ["eval_every=50", "batch_size=32", "threads=1", "keep_model=false"]
    pooled = bench.ours("sweep", "demo", *keys, "trials=100", "workers=2", *bench.where())

    def alone(trial: int) -> None:
        bench.ours("train", *keys, f"trial={trial}", *bench.where())

    start = time.perf_counter()
    with ThreadPoolExecutor(2) as two:
        list(two.map(alone, range(100)))
    separate = time.perf_counter() - start
    compare("100 short runs, against a `dabench train` for each", separate, pooled.seconds)


def write_logs(folder: Path) -> int:
    """DomainBed's logs of 14 algorithms on its debugging dataset. Returns how many records."""
    chance, steps = random.Random(0), range(0, 4301, 100)
    held_out = [*combinations(range(3), 1), *combinations(range(3), 2)]
    plan = list(product(NAMES, held_out, range(3), range(20)))
    scores = [f"env{env}_{split}_acc" for env in range(3) for split in ("in", "out")]
    for number, (algorithm, envs, trial, draw) in enumerate(plan):
        run = folder / f"{number:032x}"
        args = {"algorithm": algorithm, "dataset": "Debug28", "test_envs": envs, "hparams": None}
        args |= {"trial_seed": trial, "hparams_seed": draw, "seed": number, "steps": steps.stop}
        args |= {"checkpoint_freq": steps.step, "holdout_fraction": 0.2, "data_dir": "data"}
        args |= {"output_dir": run.name, "skip_model_save": False}
        hparams = {"lr": 10 ** -(3 + draw / 20), "batch_size": 32, "weight_decay": 0.0}
        hparams |= {"class_balanced": False, "data_augmentation": True, "resnet_dropout": 0.0}
        records = (
            {"args": args, "hparams": hparams, "step": step}
            | {name: chance.random() for name in ("loss", "epoch", "step_time", *scores)}
            for step in steps
        )
        run.mkdir()
        (run / "results.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        (run / "done").touch()
    return len(plan) * len(steps)


def logs(bench: Bench) -> None:
    folder = bench.folder()
    work = f"`report` on {write_logs(folder):,} DomainBed records"
    ours = bench.ours("report", folder, RULES, "spread=sem")
    theirs = bench.theirs("collect_results", "--input_dir", folder)
    compare(work, theirs.seconds, ours.seconds)
    compare(f"{work}, peak memory", theirs.gigabytes, ours.gigabytes, "GB")
    rows = [re.findall(r"^IRM .*", side.output, re.MULTILINE) for side in (theirs, ours)]
    rows[0] = rows[0][::2]  # Its summaries repeat the one dataset's averages.
    figures = [[re.findall(r"\d+\.\d", row)[:6] for row in side] for side in rows]
    assert figures[0] == figures[1] != [], "the two reports disagree"


def records(bench: Bench) -> None:
    """As many runs as the leaderboard has, each with the 51 checkpoints of its longest records."""
    folder, chance = bench.folder(), random.Random(0)
    sets = [{"name": "rotated_mnist_mini", "label": f"Generated {n}"} for n in range(4)]
    sets += [{"name": "colored_mnist_mini", "label": "Generated 4"}]
    plan = plan_sweep("leaderboard", {"datasets": sets, "output_dir": str(folder)}).plan
    remember(plan, folder)
    sample = bench.folder()
    bench.ours("train", "steps=51", "eval_every=1", f"output_dir={sample}")
    record = json.loads(next(sample.rglob("record.json")).read_text())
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
        job.folder(folder).path.mkdir(parents=True)
        job.folder(folder).record.write_bytes(orjson.dumps(record | header(job, job.seed) | own))
    commands = {
        f"`report` on {len(jobs):,} runs": ["report", folder, RULES],
        f"`status` on {len(jobs):,} runs": ["status", folder],
        "Planning the leaderboard": ["sweep", "leaderboard", "dry_run=true"],
    }
    for work, arguments in commands.items():
        timing = bench.ours(*arguments)
        state(work, timing.seconds, remark=f"{timing.gigabytes:.2f} GB")


def startup(bench: Bench) -> None:
    for arguments in ("--help", "train --help", "list", "train algorithm=irn", "sweep dmeo"):
        command = (sys.executable, "-m", "dabench", *arguments.split())
        times = sorted(bench.time(*command, may_fail=True).seconds for _ in range(3))
        state(f"`dabench {arguments}`", times[1])
