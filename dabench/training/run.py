"""Carries out one job: builds it, resumes it if it was begun, and stores its record."""

import platform
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from importlib.metadata import version
from typing import Any

import torch

import dabench
from dabench.algorithms.base import Algorithm
from dabench.config.options import RuntimeConfig
from dabench.config.recipe import Job
from dabench.config.sources import source_hashes
from dabench.files import write_json
from dabench.records.folder import RunFolder
from dabench.records.run import Damaged, Metric, Reader, Run, header
from dabench.selection.base import Rule
from dabench.training import devices, graphs
from dabench.training.building import build_algorithm
from dabench.training.evaluation import Evaluator
from dabench.training.inputs import RunData
from dabench.training.loop import Loop
from dabench.training.state import History, columns, restore_state, save_state, write_tensors
from dabench.training.tracking import Tracker

Observer = Callable[[dict[str, float]], None]


def assemble(job: Job, options: RuntimeConfig) -> tuple[RunData, Algorithm]:
    """A job's data, and its algorithm as it is before the first step."""
    device = devices.activate(options.device, options.threads)
    data = RunData(job, options, device)
    groups = data.groups()
    domains = len(data.sources) if groups is None else int(groups.max()) + 1
    size = sum(len(parts["train"]) for parts in data.sources.values())
    example = data.example()
    devices.seed_everything(job.seed)
    algorithm = build_algorithm(options.registry, job, data.dataset.task, example, domains, size)
    return data, algorithm.to(device)


class Training:
    """The caller holds the folder's lock. `keep` is the rule whose choice of weights to store."""

    def __init__(
        self,
        job: Job,
        options: RuntimeConfig,
        measures: frozenset[str],
        keep: Rule | None = None,
        observer: Observer | None = None,
    ) -> None:
        self.job, self.options, self.rule, self.observer = job, options, keep, observer
        self.folder = RunFolder(job.folder(options.output_dir))
        start = time.perf_counter()
        self.code = source_hashes(options.registry, job.recipe)
        self.data, algorithm = assemble(job, options)
        self.context = {
            "code": self.code,
            "data": self.data.source.fingerprint,
            "measures": sorted(measures),
            "keep": keep and keep.name,
            "device": self.data.device.type,
            "torch": str(torch.__version__),
        }
        history, snapshots = restore_state(self.folder.state, self.context, algorithm)
        self.saved = time.perf_counter()
        history.seconds.setdefault("load", self.saved - start)
        self.loop = Loop(
            algorithm,
            self.data,
            Evaluator(algorithm, self.data, options.registry),
            measures,
            self.data.device.type == "cuda" and graphs.wanted(job.recipe, options),
            history,
            snapshots,
            self._chosen if keep else None,
            self._checkpoint,
        )

    def run(self) -> dict[str, Any]:
        job, history = self.job, self.loop.history
        config = {**job.recipe.names, **job.values, "sources": job.sources}
        config |= {"held_out": job.held_out, "trial": job.trial, "draw": job.draw}
        self.tracker = Tracker(self.options, str(job), [job.id, self.folder.version()], config)
        try:
            self.loop.run()
            record = self._record(history)
            self._store(record)
        except BaseException as error:
            self.tracker.finish("failed" if isinstance(error, Exception) else "interrupted")
            raise
        chosen = {} if history.best is None else history.rows[history.best]
        self.tracker.finish(record["outcome"], {f"selected/{k}": v for k, v in chosen.items()})
        return record

    def _checkpoint(self, row: dict[str, float]) -> None:
        loop = self.loop
        if time.perf_counter() - self.saved >= self.options.save_every:
            save_state(
                self.folder.state, self.context, loop.algorithm, loop.history, loop.snapshots
            )
            self.saved = time.perf_counter()
        self.tracker.log(row)
        if self.observer:
            self.observer(row)

    def _chosen(self, history: History, whole: bool) -> int | None:
        """The rule's choice among the checkpoints so far."""
        assert self.rule
        if not self.rule.needs:
            final = len(history.rows) - 1 if whole else None
            return history.best if "source_val" in self.rule.measures else final
        from dabench.selection.choose import choose

        run = Reader().run(self._record(history), self.folder.record)
        run.diverged = not whole  # So that no checkpoint is yet taken for the final one.
        choice = choose(self.rule, [run], self._helper)
        return choice.index if choice else None

    def _helper(self, job: Job) -> Run | None:
        with suppress(OSError, Damaged):
            return Reader().read(RunFolder(job.folder(self.options.output_dir)).record)
        return None

    def _record(self, history: History) -> dict[str, Any]:
        task, source = self.data.dataset.task, self.data.source
        return header(self.job) | {
            "outcome": "diverged" if history.diverged else "done",
            "metric": asdict(Metric(task.metric, task.higher_is_better, task.scale)),
            "measures": sorted(self.loop.measures),
            "steps": history.steps,
            "curves": history.curves(),
            "stats": columns(history.stats),
            "findings": self.loop.algorithm.findings(),
            "sizes": self.data.sizes(),
            "code": self.code,
            "data": {
                "fingerprint": source.fingerprint,
                "files": source.files,
                "caveat": source.dataset.caveat,
            },
            "paths": self.options.paths,
            "environment": {
                "device": devices.describe(self.data.device),
                "threads": torch.get_num_threads(),
                "versions": _versions(),
            },
            "seconds": {name: round(value, 3) for name, value in history.seconds.items()},
        }

    def _store(self, record: dict[str, Any]) -> None:
        history, folder = self.loop.history, self.folder
        kept = history.best if history.kept is None else history.kept
        if self.rule and kept is not None:
            about = {"id": self.job.id, "step": history.steps[kept]}
            write_tensors(folder.model, self.loop.snapshots[kept], about)
        else:
            folder.model.unlink(missing_ok=True)
        write_json(folder.record, record)
        folder.state.unlink(missing_ok=True)
        folder.error.unlink(missing_ok=True)


@cache
def _versions() -> dict[str, str]:
    libraries = ("torch", "torchvision", "timm", "numpy", "pillow", "scikit-learn")
    own = {"dabench": dabench.__version__, "python": platform.python_version()}
    return own | {name: version(name) for name in libraries}
