"""DomainBed's logs: small ones made to order, and real ones from the fixtures."""

import gzip
import json
from pathlib import Path

from helpers.paths import FIXTURES


def log(folder, scores, held_out=(2,), trial=0, draw=0, algorithm="ERM", done=True, **args):
    """A DomainBed run. `scores` gives each step's source validation, target validation and test."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    args = {"algorithm": algorithm, "dataset": "ColoredMNIST", "steps": len(scores), **args}
    args |= {"test_envs": list(held_out), "trial_seed": trial, "hparams_seed": draw}
    with Path(folder, "results.jsonl").open("a") as file:
        for step, (source, target, test) in enumerate(scores):
            record = {"args": args, "hparams": {"lr": draw}, "step": step, "penalty": float("nan")}
            for env in range(3):
                record[f"env{env}_in_acc"] = test if env in held_out else 1.0
                record[f"env{env}_out_acc"] = target if env in held_out else source
            file.write(json.dumps(record) + "\n")
    if done:
        Path(folder, "done").touch()


def real_logs(name):
    """Writes a stored sweep's logs to a folder of that name."""
    runs = json.loads(gzip.decompress((FIXTURES / f"domainbed_{name}.json.gz").read_bytes()))
    for folder, run in runs.items():
        (path := Path(name, folder)).mkdir(parents=True, exist_ok=True)
        lines = (
            {"args": part["args"], "hparams": part["hparams"]}
            | dict(zip(part["columns"], row, strict=True))
            for part in run["parts"]
            for row in part["rows"]
        )
        (path / "results.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
        if run["done"]:
            (path / "done").touch()
    return Path(name)
