"""Single updates and evaluation passes, timed inside a warm process for each side."""

import statistics
import sys
from pathlib import Path
from subprocess import PIPE, Popen

from benchmarks.bench import Bench, compare, random_resnet
from benchmarks.stopwatch import DOMAINS, PHOTO_BATCH, PICTURES

NAMES = ["ERM", "IRM", "GroupDRO", "Mixup", "MLDG", "CORAL", "MMD"]
NAMES += ["DANN", "CDANN", "MTL", "SagNet", "ARM", "VREx", "RSC"]


def side(bench: Bench, checkout: Path | None = None) -> Popen[str]:
    script = Path(__file__).with_name("inside_theirs.py" if checkout else "inside_ours.py")
    command = [sys.executable, script, bench.device, bench.data_dir, *filter(None, [checkout])]
    return Popen(command, stdin=PIPE, stdout=PIPE, text=True)


def in_turns(sides: list[Popen[str]], work: str, rounds: int, each: int) -> list[float]:
    """Median milliseconds, after a round to warm up. Turns cancel a machine's drifting speed."""

    def once(process: Popen[str]) -> float:
        print(work, file=process.stdin, flush=True)
        return 1000 * float(process.stdout.readline()) / each

    times = [[once(process) for process in sides] for _ in range(1 + rounds)]
    return [statistics.median(own) for own in zip(*times[1:], strict=True)]


def updates(bench: Bench) -> None:
    """Two at a time, since DANN's players take turns."""
    with side(bench) as ours:
        with side(bench, bench.domainbed) as theirs:
            for name in (name for name in NAMES if name != "MLDG"):
                compare(f"One update, {name}", *in_turns([theirs, ours], name, 5, 2), "ms")
        if bench.domainbed_2020:  # Today's MLDG skips most of its work.
            with side(bench, bench.domainbed_2020) as theirs:
                compare("One update, MLDG", *in_turns([theirs, ours], "MLDG", 5, 2), "ms")


def resnet(bench: Bench) -> None:
    works = {
        f"a step of {DOMAINS} × {PHOTO_BATCH}": ("step", 1),
        "evaluation of a picture": ("evaluation", PICTURES),
        "features of a picture": ("extraction", PICTURES),
    }
    with random_resnet(bench), side(bench) as ours, side(bench, bench.domainbed) as theirs:
        for label, (work, each) in works.items():
            compare(f"PACS, ResNet-50, {label}", *in_turns([theirs, ours], work, 5, each), "ms")
