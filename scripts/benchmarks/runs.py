"""Whole runs, each in a process of its own."""

import json

from benchmarks.bench import PUBLISHED, Bench, compare, random_resnet, state

DIGITS = {"ColoredMNIST": ("-90%", 2), "RotatedMNIST": ("30", 2)}


def colored_mnist(bench: Bench) -> None:
    for algorithm in ("ERM", "CORAL"):
        one_run(bench, "ColoredMNIST", algorithm)


def rotated_mnist(bench: Bench) -> None:
    for algorithm in ("ERM", "CORAL"):
        one_run(bench, "RotatedMNIST", algorithm)


def one_run(bench: Bench, dataset: str, algorithm: str) -> None:
    target, index = DIGITS[dataset]
    theirs, their_steps = their_run(bench, dataset, algorithm, index)
    ours, remark = our_run(
        bench, f"dataset={dataset}", f"algorithm={algorithm}", f"target={target}"
    )
    work = f"{dataset}, {algorithm}, {bench.steps} steps"
    compare(work, theirs, ours, remark=f"in steps: {their_steps:.0f} s and {remark}")


def their_run(
    bench: Bench, dataset: str, algorithm: str, index: int, *extra: str
) -> tuple[float, float]:
    """The whole time, and the part of it that went on training steps."""
    folder = bench.folder()
    timing = bench.theirs(
        *("train", "--data_dir", bench.data_dir, "--output_dir", folder, "--skip_model_save"),
        *("--dataset", dataset, "--algorithm", algorithm, "--test_envs", index),
        *("--steps", bench.steps, *extra),
    )
    records = [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]
    steps = [-1, *(record["step"] for record in records)]
    spans = zip(steps, steps[1:], records, strict=False)
    return timing.seconds, sum((end - start) * record["step_time"] for start, end, record in spans)


def our_run(bench: Bench, *keys: str) -> tuple[float, str]:
    timing = bench.ours("train", *keys, f"steps={bench.steps}", "keep_model=false", *bench.where())
    record = json.loads((timing.run / "record.json").read_text())
    assert record["outcome"] == "done", "a run that diverged did less work"
    seconds = record["seconds"]
    return timing.seconds, f"{seconds['train']:.0f} s; we evaluate for {seconds['evaluate']:.0f} s"


def throughput(bench: Bench) -> None:
    """Runs an hour on one GPU. DomainBed's launcher gives a GPU one run at a time."""
    theirs, their_steps = their_run(bench, "ColoredMNIST", "ERM", 2)
    alone, remark = our_run(bench, "dataset=colored_mnist", "target=-90%", "cuda_graphs=true")
    work = f"ColoredMNIST, ERM, {bench.steps} steps"
    compare(
        f"{work}, one process", theirs, alone, remark=f"in steps: {their_steps:.0f} s and {remark}"
    )
    keys = ["datasets=colored_mnist", "algorithms=erm", "selections=training_domain", "draws=1"]
    keys += ["trials=3", "runs_per_gpu=2", "cuda_graphs=true", f"steps={bench.steps}"]
    sweep = bench.ours("sweep", "leaderboard", *keys, *bench.where())
    compare(f"{work}, each run of a sweep of 9", theirs, sweep.seconds / 9)


def pacs(bench: Bench) -> None:
    with random_resnet(bench) as weights:
        keys = ["dataset=pacs", "target=A", f"model.weights={weights}"]
        first = bench.ours("train", *keys, "steps=1", "keep_model=false", *bench.where())
        state("PACS, a first run of one step, which fills the picture cache", first.seconds)
        theirs, their_steps = their_run(bench, "PACS", "ERM", 0, "--hparams", json.dumps(PUBLISHED))
        for precision in ("bf16", "float32"):
            ours, remark = our_run(bench, *keys, f"precision={precision}")
            work = f"PACS, ResNet-50, ERM, {bench.steps} steps, {precision} against float32"
            compare(work, theirs, ours, remark=f"in steps: {their_steps:.0f} s and {remark}")
