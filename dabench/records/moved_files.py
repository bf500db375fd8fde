"""Runs belong to the contents of their files, so data that has moved keeps its runs."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from dabench.config.schema import RunConfig
from dabench.errors import UserError
from dabench.files import fingerprint
from dabench.records.folder import RECORD
from dabench.records.identity import values_key
from dabench.records.job import row_folder
from dabench.records.plan import Row
from dabench.records.run import Damaged, Reader, Run


def adopt_runs(rows: list[Row], output_dir: Path) -> list[Row]:
    """Gives each row the `files_id` of any runs in the folder that read the same files."""
    stored = cache(_stored)

    def adopted(row: Row) -> Row:
        config = row.config
        alike = stored(output_dir / row_folder(config)).get(values_key(config), [])
        at_same_paths = (run for run in alike if run.job.config.paths == config.paths)
        moved = (run for run in alike if _has_moved(run, config))
        if run := next(at_same_paths, None) or next(moved, None):
            return replace(row, config=replace(config, files_id=run.job.config.files_id))
        format_1 = replace(row, config=replace(config, files_id=None))
        was_begun = (job.folder(output_dir).state.exists() for job in format_1.jobs())
        return format_1 if not alike and any(was_begun) else row

    return [adopted(row) if row.config.paths else row for row in rows]


def _stored(folder: Path) -> dict[str, list[Run]]:
    """By the key of their config, one run for each set of files."""
    reader, found = Reader(), dict[str, dict[object, Run]]()
    for path in sorted(folder.glob(f"*/{RECORD}")):
        with suppress(Damaged, OSError):
            run = reader.read(path)
            found.setdefault(values_key(run.job.config), {}).setdefault(
                (run.job.config, run.data), run
            )
    return {key: list(runs.values()) for key, runs in found.items()}


def _has_moved(run: Run, config: RunConfig) -> bool:
    """Whether the run's files, looked for under the config's paths, have the same contents."""
    moves = [
        (Path(old), Path(config.paths.get(key, old))) for key, old in run.job.config.paths.items()
    ]
    files = [
        next((new / file.relative_to(old) for old, new in moves if file.is_relative_to(old)), file)
        for file in map(Path, run.data.files)
    ]
    covered = all(
        any(file.is_relative_to(new) for file in files) for old, new in moves if old != new
    )
    with suppress(OSError, UserError):
        return covered and fingerprint(files, run.data.images_only) == run.data.fingerprint
    return False
