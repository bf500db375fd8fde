"""Every key that is not an entry's own argument: its type, its limits and its meaning."""

import math
import re
from dataclasses import dataclass
from typing import Any

from dabench.errors import UserError, unknown

SETTINGS = ("generalization", "adaptation", "semi_supervised")
POSITIVE = "(0, inf)"
_INTERVAL = re.compile(r"([\[(])\s*(\S+)\s*,\s*(\S+?)\s*([\])])")
_NOUNS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclass(frozen=True)
class Key:
    """`limits` is an interval such as "[0, 1)" or a list of choices; numbers default to ≥ 0."""

    type: type
    default: Any
    help: str = ""
    limits: Any = None

    def check(self, name: str, value: Any) -> Any:
        """The value in this key's type, or an error that says what the key takes."""
        if value is None and self.default is None:
            return None
        if self.type is list:
            return list(value) if isinstance(value, list | tuple) else [value]
        value = self._convert(name, value)
        if isinstance(self.limits, list | tuple):
            choices = {str(choice).lower(): choice for choice in self.limits}
            if str(value).lower() not in choices:
                raise unknown(name, value, choices)
            return choices[str(value).lower()]
        if self.type in (int, float):
            interval = self.limits or "[0, inf)"
            if not _within(value, interval) or abs(value) >= 2**63:
                raise UserError(f"{name} must be in {interval}, not {value}")
        return value

    def _convert(self, name: str, value: Any) -> Any:
        if self.type is str and isinstance(value, bool) and "off" in (self.limits or ()):
            return "on" if value else "off"  # YAML reads a bare `off` as false.
        if self.type is str and type(value) in (int, float):
            return str(value)
        if self.type in (int, float) and type(value) in (int, float, str):
            try:
                number = float(value)
            except (ValueError, OverflowError):
                number = math.nan
            if math.isfinite(number) and (self.type is float or number.is_integer()):
                return self.type(number)
        elif isinstance(value, self.type) and self.type not in (int, float):
            return value
        raise UserError(f"{name} must be {_NOUNS.get(self.type, 'a value')}, not {value!r}")


def _within(value: float, interval: str) -> bool:
    parts = _INTERVAL.fullmatch(interval.strip())
    if not parts:
        raise UserError(f"cannot read the limits '{interval}'; write them as in '[0, 1)'")
    low, high = float(parts[2]), float(parts[3])
    above = value >= low if parts[1] == "[" else value > low
    return above and (value <= high if parts[4] == "]" else value < high)


# These shape training, so they are part of a run's identity. Entries supply most defaults.
TRAINING = {
    "setting": Key(str, None, "What the run may see of the target.", SETTINGS),
    "steps": Key(int, 5001, "Updates in a run.", POSITIVE),
    "eval_every": Key(int, 100, "Steps between checkpoints; the last step is one too.", POSITIVE),
    "batch_size": Key(int, 64, "Examples from each domain in a step.", "[1, 1000000]"),
    "lr": Key(float, 1e-3, "Learning rate.", POSITIVE),
    "weight_decay": Key(float, 0.0, "L2 penalty; decoupled only under `adamw`."),
    "optimizer": Key(str, "adam", "The update rule.", ("adam", "adamw", "sgd", "nesterov")),
    "schedule": Key(
        str,
        "constant",
        "How the learning rate changes over a run.",
        ("constant", "annealed", "linear", "cosine"),
    ),
    "lr_decay": Key(float, None, "Factor by which the rate falls, evenly, over a run.", "(0, 1]"),
    "warmup": Key(float, 0.0, "Share of the steps over which the rate rises from 0.", "[0, 1)"),
    "clip": Key(float, None, "Largest gradient norm.", POSITIVE),
    "precision": Key(str, "float32", "Arithmetic in the featurizer.", ("float32", "bf16")),
    "groups": Key(int, None, "Groups in a batch, where a source has many (WILDS).", POSITIVE),
    "shots": Key(int, None, "Labelled target examples of each class (semi-supervised).", POSITIVE),
    "transductive": Key(bool, None, "Adapt to, select on and test on the same target examples."),
    "label_shift": Key(
        float, None, "Thin the target's last class to 1/this of its size.", "[1, inf)"
    ),
    "tune_once": Key(bool, None, "Search in trial 0 only, and repeat its winner in later trials."),
}

# These say which run of a recipe is meant.
POSITION = {
    "sources": Key(list, None, "Domains to train on; all but the target by default."),
    "target": Key(str, None, "The domain to test on, by name or table label."),
    "trial": Key(int, 0, "Sets the data splits and the hyperparameter draws."),
    "draw": Key(int, 0, "Which hyperparameters to use; 0 is the defaults."),
}

# These say where and how a run is carried out. They are no part of its identity.
EXECUTION = {
    "data_dir": Key(str, None, "Holds the data; `$DABENCH_DATA`, else your data folder."),
    "output_dir": Key(str, None, "Holds the runs; `outputs/NAME` by default."),
    "plugins": Key(list, None, "Folders of your own entries, laid out like `configs/`."),
    "device": Key(str, "auto", "`cpu`, `cuda`, `cuda:N` or `mps`; `auto` takes CUDA if present."),
    "threads": Key(int, None, "CPU threads for each run.", "[1, 4096]"),
    "evaluate_all": Key(bool, False, "Score every split of every domain at every checkpoint."),
    "keep_model": Key(bool, None, "Keep the selected weights; `train` does, `sweep` does not."),
    "rerun": Key(list, None, "Redo the runs of these entries; or `stale`, or `all`."),
    "save_every": Key(
        float, 120.0, "Least seconds between the saved states that a run resumes from."
    ),
    "cache_gb": Key(float, 20.0, "Disk budget for a dataset's decoded images."),
    "cuda_graphs": Key(bool, False, "Replay each step as a CUDA graph, for small models."),
    "wandb.mode": Key(str, "off", "Log to Weights & Biases.", ("off", "offline", "online")),
    "wandb.project": Key(str, "dabench", "The wandb project."),
    "wandb.entity": Key(str, None, "The wandb team."),
}

REPORT = {
    "selection": Key(list, None, "The rules to print tables for."),
    "format": Key(
        str, "terminal", "How to print.", ("terminal", "markdown", "latex", "csv", "json", "html")
    ),
    "spread": Key(
        str, "std", "The ±: sample deviation, or the published standard error.", ("std", "sem")
    ),
    "winners": Key(bool, False, "Also print each cell's winning run and how to replay it."),
    "published": Key(bool, False, "Also print the published figures, and our differences."),
    "baseline": Key(str, None, "Also compare each row with this one, in pairs."),
    "budget": Key(bool, False, "Also print each row's compute and its score by number of draws."),
}

SWEEP = {
    "datasets": Key(list, None, "Names, or names with a label and overrides."),
    "algorithms": Key(list, None, "Names, or names with a label and overrides."),
    "selections": Key(list, None, "The rules that the runs must support."),
    "targets": Key(list, None, "Target domains; all of them by default."),
    "pairs": Key(list, None, "Single-source columns such as `A>C`, or `all`."),
    "trials": Key(int, 3, "Independent repeats of the whole search.", POSITIVE),
    "draws": Key(int, 1, "Hyperparameter draws in a trial, the defaults included.", POSITIVE),
    "grid": Key(dict, None, "Keys with lists of values; each combination is a row."),
    "workers": Key(int, None, "Runs at a time; one for each core or GPU by default.", "[1, 4096]"),
    "runs_per_gpu": Key(int, 1, "Runs that share a GPU.", "[1, 256]"),
    "launcher": Key(str, "local", "Where the runs go.", ("local", "slurm")),
    "dry_run": Key(bool, False, "Print the plan and run nothing."),
    "fail_fast": Key(bool, False, "Stop at the first failed run."),
    "slurm.partition": Key(str, None, "The partition."),
    "slurm.account": Key(str, None, "The account to charge."),
    "slurm.minutes": Key(int, 240, "A job's time limit; it is requeued at the end.", POSITIVE),
    "slurm.cpus": Key(int, 4, "Cores for each job.", POSITIVE),
    "slurm.gpus": Key(int, None, "GPUs for each job; 1 under `device=cuda`, else 0."),
    "slurm.mem_gb": Key(int, None, "Memory for each job.", POSITIVE),
    "slurm.runs_per_job": Key(int, 20, "Runs packed into one job.", POSITIVE),
    "slurm.parallel": Key(int, 256, "Jobs of an array that run at once.", POSITIVE),
    "slurm.array_limit": Key(int, None, "Jobs in an array; the cluster's by default.", POSITIVE),
    "slurm.options": Key(list, None, "Further sbatch options, such as `qos=long`."),
}

TRAIN = TRAINING | POSITION | EXECUTION


def settle(table: dict[str, Key], given: dict[str, Any]) -> dict[str, Any]:
    """Every key of a table: checked where it was given, and at its default where not."""
    return {
        name: key.default if given.get(name) is None else key.check(name, given[name])
        for name, key in table.items()
    }
