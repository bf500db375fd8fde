"""Single updates and evaluation passes, timed inside a process for each side."""

import json
import sys
from pathlib import Path

from benchmarks.bench import Bench, compare, random_resnet

NAMES = ["ERM", "IRM", "GroupDRO", "Mixup", "MLDG", "CORAL", "MMD"]
NAMES += ["DANN", "CDANN", "MTL", "SagNet", "ARM", "VREx", "RSC"]


def inside(bench: Bench, side: str, *arguments: object) -> dict[str, float]:
    script = Path(__file__).with_name(f"inside_{side}.py")
    return json.loads(bench.time(sys.executable, script, *arguments).output.splitlines()[-1])


def updates(bench: Bench) -> None:
    ours = inside(bench, "ours", "updates", bench.device, *NAMES)
    current = [name for name in NAMES if name != "MLDG"]  # Today's MLDG skips most of its work.
    theirs = inside(bench, "theirs", bench.domainbed, "updates", bench.device, *current)
    if bench.domainbed_2020:
        theirs |= inside(bench, "theirs", bench.domainbed_2020, "updates", bench.device, "MLDG")
    for name in (name for name in NAMES if name in theirs):
        compare(f"One update, {name}", 1000 * theirs[name], 1000 * ours[name], "ms")


def resnet(bench: Bench) -> None:
    with random_resnet(bench):
        ours = inside(bench, "ours", "resnet", bench.device, bench.data_dir)
        theirs = inside(bench, "theirs", bench.domainbed, "resnet", bench.device, bench.data_dir)
    compare("PACS, ResNet-50, a step of 3 × 8", theirs["step"], ours["step"])
    for work in ("evaluation", "feature extraction"):
        compare(
            f"PACS, ResNet-50, {work} of a picture",
            1000 * theirs["evaluation"],
            1000 * ours[work],
            "ms",
        )
