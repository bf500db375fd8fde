"""Rebuilds results/: runs each folder's sweep, packs its records, and writes its tables."""

import argparse
import gzip
import os
import subprocess
import sys
from pathlib import Path

import orjson

from dabench.config import overrides
from dabench.records.archive import PACKED
from dabench.records.folder import RunFolder
from dabench.sweep.planning import load_sweep

RESULTS = Path(__file__).parents[1] / "results"


def dabench(*arguments: object) -> bytes:
    return subprocess.run(
        [sys.executable, "-m", "dabench", *map(str, arguments)], stdout=subprocess.PIPE, check=True
    ).stdout


def pack(folder: Path, keys: list[str]) -> None:
    """Without the loss curves, which are most of a record, and without this machine's paths."""
    sweep = load_sweep(str(folder / "sweep.yaml"), overrides.split(keys)[1])
    lines = []
    for job in sweep.plan.jobs().values():
        record = orjson.loads(RunFolder(job.folder(sweep.options.output_dir)).record.read_bytes())
        record["data"]["files"] = []
        lines.append(orjson.dumps(record | {"paths": {}, "stats": {}}) + b"\n")
    (folder / PACKED).write_bytes(gzip.compress(b"".join(lines), mtime=0))
    sweep.plan.save(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "words", nargs="*", help="folders of results/, all by default; and keys such as device=cuda"
    )
    parser.add_argument("--tables-only", action="store_true", help="use the stored records")
    given = parser.parse_args()
    keys = [word for word in given.words if "=" in word]
    names = [word for word in given.words if "=" not in word]
    for name in names or sorted(path.parent.name for path in RESULTS.glob("*/sweep.yaml")):
        folder = RESULTS / name
        if not given.tables_only:
            own = [*keys, f"output_dir=outputs{os.sep}results_{name}"]
            dabench("sweep", folder / "sweep.yaml", *own)
            pack(folder, own)
        (folder / "table.csv").write_bytes(dabench("report", folder, "format=csv"))
        (folder / "table.md").write_bytes(
            dabench("report", folder, "format=markdown", "budget=true", "baseline=erm")
        )


if __name__ == "__main__":
    main()
