"""Runs belong to the contents of their files, so data that has moved keeps its runs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from dabench.config.schema import RunConfig
from dabench.errors import UserError
from dabench.files import digest, fingerprint
from dabench.records.folder import RECORD
from dabench.records.identity import values_key
from dabench.records.job import row_folder
from dabench.records.ledger import Ledger
from dabench.records.plan import Row
from dabench.records.provenance import PATH
from dabench.records.run import Damaged, DataVersion, Reader, Run

Paths = Mapping[str, str]
"""A config's `paths`."""
Holds = bool | None
"""None where it cannot be checked on this machine."""


def holds_data(path: str, data: DataVersion) -> bool:
    """Whether any of the files that a data's hash was taken of lie at or below a path."""
    return any(Path(file).is_relative_to(path) for file in data.files)


def path_hashes(run: Run) -> dict[str, str]:
    """By key, the contents of those of a run's `paths` that are not among its data's files."""
    ingredients = (pair for own in run.code.values() for pair in own.items())
    return {name.removeprefix(PATH): mark for name, mark in ingredients if name.startswith(PATH)}


class FileCheck:
    """Compares what runs read with what is on disk now. It hashes each set of files once."""

    def __init__(self) -> None:
        self._fingerprint = cache(_fingerprint)

    def file(self, path: str, then: str) -> Holds:
        """Whether a file or folder has the hash `then`."""
        now = self._fingerprint((path,), False)
        return None if now is None else now == then

    def data(self, run: Run, paths: Paths) -> Holds:
        """Whether a run's data files, looked for under `paths`, have the same contents."""
        moves = [(old, Path(paths.get(key, old))) for key, old in run.job.config.paths.items()]
        moves.sort(key=lambda move: -len(move[0]))  # Weights may lie inside the data's folder.
        files = (
            next((new / f.relative_to(old) for old, new in moves if f.is_relative_to(old)), f)
            for f in map(Path, run.data.files)
        )
        now = self._fingerprint(tuple(map(str, files)), run.data.images_only)
        return None if now is None else now == run.data.fingerprint

    def leads_to(self, paths: Paths, run: Run) -> bool:
        """Whether `paths` are known to lead to all that the run's own led to."""
        then, hashes = run.job.config.paths, path_hashes(run)

        def is_same(key: str) -> Holds:
            if key in hashes:
                return self.file(paths[key], hashes[key])
            if holds_data(then[key], run.data):
                return self.data(run, paths)
            return paths[key] == then[key]

        return paths.keys() == then.keys() and all(map(is_same, then))


def adopt_runs(rows: list[Row], output_dir: Path) -> list[Row]:
    """Gives each row the `files_id` of any runs in the folder that read the same files.

    Rows whose files differ never get the same one.
    """
    if not any(row.config.paths for row in rows):
        return rows
    earlier = [row for plan in Ledger.of(output_dir).plans for row in plan.rows]
    adoption = _Adoption(output_dir, [row.config for row in (*rows, *earlier)])
    return [_with_id(row, adoption.files_id(row)) if row.config.paths else row for row in rows]


class _Adoption:
    """Hands out ids, row by row. `planned` configs tell of places that files may have moved to."""

    def __init__(self, output_dir: Path, planned: list[RunConfig]) -> None:
        self.output_dir, self.check, self.stored = output_dir, FileCheck(), cache(_stored)
        self.places: dict[str, list[Paths]] = defaultdict(list)
        for config in planned:
            self.places[values_key(config)].append(config.paths)
        self.owners: dict[tuple[str, str | None], Paths] = {}

    def files_id(self, row: Row) -> str | None:
        key, paths = values_key(row.config), row.config.paths
        alike = self.stored(self.output_dir / row_folder(row.config)).get(key, [])

        def is_free(files_id: str | None) -> bool:
            owner = self.owners.setdefault((key, files_id), paths)
            return owner == paths or any(
                self.check.leads_to(paths, run) and self.check.leads_to(owner, run) for run in alike
            )

        return next(filter(is_free, self._candidates(row, alike)))

    def _candidates(self, row: Row, alike: list[Run]) -> Iterator[str | None]:
        """The ids that a row could take, the best first."""
        paths, leads_to = row.config.paths, self.check.leads_to
        here = [run for run in alike if run.job.config.paths == paths]
        places = [*self.places[values_key(row.config)], *(run.job.config.paths for run in alike)]
        elsewhere = [place for place in places if place != paths]
        if elsewhere or len({_id(run) for run in here}) > 1:  # Else no file need be read.
            yield from (_id(run) for run in here if leads_to(paths, run))
        # Files that were edited make their runs stale. Those that moved take their runs along.
        moved = {_id(run) for run in here if any(leads_to(place, run) for place in elsewhere)}
        yield from (_id(run) for run in here if _id(run) not in moved)
        yield from (_id(run) for run in alike if leads_to(paths, run))
        # Format 1 had no such id. A state that was saved on other data is ignored in training.
        begun = (job.folder(self.output_dir).state.exists() for job in _with_id(row, None).jobs())
        if not alike and any(begun):
            yield None
        unused, used = row.config.files_id, set(map(_id, alike))
        while True:
            if unused not in used:
                yield unused
            unused = digest(unused)


def _id(run: Run) -> str | None:
    return run.job.config.files_id


def _with_id(row: Row, files_id: str | None) -> Row:
    return replace(row, config=replace(row.config, files_id=files_id))


def _stored(folder: Path) -> dict[str, list[Run]]:
    """By the key of their config, one run for each set of files."""
    reader, found = Reader(), dict[str, dict[object, Run]]()
    for path in sorted(folder.glob(f"*/{RECORD}")):
        with suppress(Damaged, OSError):
            run = reader.read(path)
            files = (run.job.config, run.data, *path_hashes(run).values())
            found.setdefault(values_key(run.job.config), {}).setdefault(files, run)
    return {key: list(runs.values()) for key, runs in found.items()}


def _fingerprint(files: tuple[str, ...], images_only: bool) -> str | None:
    paths = list(map(Path, files))
    try:
        is_here = paths and all(path.is_file() or path.is_dir() for path in paths)
        return fingerprint(paths, images_only) if is_here else None
    except (OSError, UserError):
        return None
