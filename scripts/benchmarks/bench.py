"""What every benchmark needs: both programs' commands, a stopwatch and a line of output."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

PEER, MEASURE = map(Path(__file__).with_name, ("peer.py", "measure.py"))
# What gives the current DomainBed its published network.
PUBLISHED = {"resnet50_augmix": False, "freeze_bn": True}


@dataclass(frozen=True)
class Timing:
    seconds: float
    gigabytes: float
    output: str

    @property
    def run(self) -> Path:
        """The folder that `dabench train` names last."""
        return Path(self.output.splitlines()[-1].removeprefix("Run: "))


@dataclass(frozen=True)
class Bench:
    domainbed: Path
    domainbed_2020: Path | None
    data_dir: Path
    device: str
    steps: int
    algorithms: tuple[str, ...]
    scratch: Path

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def ours(self, *arguments: object) -> Timing:
        return self.time(sys.executable, "-m", "dabench", *arguments)

    def theirs(self, module: str, *arguments: object) -> Timing:
        return self.time(sys.executable, PEER, self.domainbed, module, *arguments)

    def where(self, output: Path | None = None) -> list[str]:
        output = output or self.folder()
        return [f"data_dir={self.data_dir}", f"device={self.device}", f"output_dir={output}"]

    def time(self, *command: object, may_fail: bool = False) -> Timing:
        """A whole process, from its start to its exit."""
        hidden = {"CUDA_VISIBLE_DEVICES": ""} if self.device == "cpu" else {}
        words = list(map(str, command))
        done = subprocess.run(
            [sys.executable, MEASURE, *words],
            capture_output=True,
            text=True,
            env=os.environ | hidden,
        )
        if done.returncode and not may_fail:
            sys.exit(f"{' '.join(words)} failed:\n{done.stderr[-3000:]}")
        output, _, figures = done.stdout.rpartition("\n")
        return Timing(*map(float, figures.split()), output)


def compare(work: str, theirs: float, ours: float, unit: str = "s", remark: str = "") -> None:
    cells = [work, _amount(theirs, unit), _amount(ours, unit), f"{theirs / ours:.2f}x", remark]
    print(f"| {' | '.join(cells)} |", flush=True)


def grew(work: str, small: float, large: float, remark: str = "") -> None:
    both = f"{_amount(small, 's')}, and {_amount(large, 's')} on large data"
    print(f"| {work} | | {both} | | {remark} |", flush=True)


def state(work: str, ours: float, unit: str = "s", remark: str = "") -> None:
    print(f"| {work} | | {_amount(ours, unit)} | | {remark} |", flush=True)


def _amount(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


@cache
def resnet_weights(bench: Bench) -> Path:
    """Seeded weights for both sides. Their values do not change the work, so nothing is fetched."""
    import timm
    import torch
    from safetensors.torch import save_file

    torch.manual_seed(0)
    weights = timm.create_model("resnet50").state_dict()
    for name in (name for name in weights if name.endswith("bn3.weight")):
        weights[name].fill_(0.2)  # Neither zero nor large, so activations keep their usual size.
    path = bench.folder() / "resnet50.safetensors"
    save_file(weights, path)
    return path


@contextmanager
def random_resnet(bench: Bench) -> Iterator[Path]:
    """The scripts that run inside each side find the weights in their environment."""
    os.environ["BENCHMARK_WEIGHTS"] = str(path := resnet_weights(bench))
    yield path
    del os.environ["BENCHMARK_WEIGHTS"]
