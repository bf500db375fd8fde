"""Where and how runs are carried out. Nothing here is part of a run's identity."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dabench import files
from dabench.config import keys
from dabench.config.registry import Registry
from dabench.errors import UserError


@dataclass(frozen=True)
class RuntimeConfig:
    registry: Registry
    data_dir: Path
    output_dir: Path
    device: str
    threads: int | None
    evaluate_all: bool
    keep_model: bool | None
    rerun: list[str] | None
    save_every: float
    cache_gb: float
    cuda_graphs: bool
    wandb_mode: str
    wandb_project: str
    wandb_entity: str | None

    @property
    def paths(self) -> dict[str, Any]:
        """What a replay needs in order to find the same data and code."""
        plugins = list(map(str, self.registry.plugins))
        return {"data_dir": str(self.data_dir)} | ({"plugins": plugins} if plugins else {})

    @classmethod
    def of(cls, registry: Registry, given: dict[str, Any], name: str) -> "RuntimeConfig":
        values = {k.replace(".", "_"): v for k, v in keys.settle(keys.EXECUTION, given).items()}
        del values["plugins"]
        values["device"] = values["device"].lower()
        if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", values["device"]):
            raise UserError(
                f"device must be auto, cpu, cuda, cuda:N or mps, not {values['device']}"
            )
        values["data_dir"] = files.data_dir(values["data_dir"])
        output_dir = values["output_dir"] or Path("outputs", name)
        values["output_dir"] = Path(output_dir).expanduser().absolute()
        return cls(registry, **values)
