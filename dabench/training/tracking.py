"""Weights & Biases. The local records are what counts, so nothing here may cost a result."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from dabench.errors import note
from dabench.files import digest
from dabench.training.runtime import RuntimeConfig


class Tracker:
    """One wandb run. The same `identity` continues the same run."""

    def __init__(
        self, runtime: RuntimeConfig, name: str, identity: object, config: Mapping[str, object]
    ) -> None:
        self.run: Any = None
        if runtime.wandb.mode == "off":
            return
        with self._harmless():
            import wandb

            self.run = wandb.init(
                mode="online" if runtime.wandb.mode == "online" else "offline",
                project=runtime.wandb.project,
                entity=runtime.wandb.entity,
                group=runtime.output_dir.name,
                dir=runtime.output_dir,
                name=name,
                id=digest([identity, str(runtime.output_dir)], 16),
                resume="allow" if runtime.wandb.mode == "online" else None,
                config=dict(config),
                settings=wandb.Settings(silent=True, console="off", init_timeout=60),
            )
            # A resumed job repeats a few steps, which wandb's own counter would drop.
            self.run.define_metric("*", step_metric="step")

    def log(self, row: dict[str, Any]) -> None:
        """Log a checkpoint's values."""
        if self.run:
            with self._harmless():
                self.run.log(row)

    def log_table(self, columns: list[str], rows: list[list[Any]]) -> None:
        """Log a sweep's results."""
        if self.run:
            with self._harmless():
                import wandb

                self.run.log({"results": wandb.Table(columns=columns, data=rows)})

    def finish(self, outcome: str, summary: dict[str, Any] | None = None) -> None:
        """End the run, with its outcome."""
        if self.run:
            with self._harmless():
                self.run.summary.update({"outcome": outcome, **(summary or {})})
            with self._harmless():
                self.run.finish(exit_code=0 if outcome in ("done", "diverged") else 1)

    @contextmanager
    def _harmless(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            note(f"wandb failed, and the run goes on without it: {error}")
