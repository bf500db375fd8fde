"""Whether the code or the data behind a run has changed since it was made."""

from functools import cache
from pathlib import Path

from dabench.config.recipe import Recipe
from dabench.config.registry import Registry
from dabench.config.sources import source_hashes
from dabench.errors import UserError
from dabench.files import fingerprint
from dabench.records.run import Run


class Staleness:
    """What cannot be checked here, such as another machine's data, counts as unchanged."""

    def __init__(self, registry: Registry, fingerprints: dict[str, str]) -> None:
        self.registry = registry
        self.fingerprints = fingerprints
        self._code = cache(self._current_code)
        self._data = cache(self._current_data)

    def changed(self, run: Run) -> list[str]:
        """The names of the entries that are no longer as the run knew them."""
        recipe = run.job.recipe
        current = self._code(recipe) if run.code else {}
        kinds = {kind for kind, then in run.code.items() if current.get(kind, then) != then}
        if {self.fingerprints.get(recipe.key), self._data(run.files)} - {None, run.fingerprint}:
            kinds.add("dataset")
        return sorted(recipe.names[kind] for kind in kinds)

    def _current_code(self, recipe: Recipe) -> dict[str, str]:
        try:
            return source_hashes(self.registry, recipe)
        except UserError:
            return {}

    def _current_data(self, files: tuple[str, ...]) -> str | None:
        paths = [Path(file) for file in files]
        try:
            is_here = paths and all(path.is_file() or path.is_dir() for path in paths)
            return fingerprint(paths) if is_here else None
        except (OSError, UserError):
            return None


def advice(names: set[str], runs: int) -> str:
    listed = sorted(names)
    return (
        f"stale: the code or data of {', '.join(listed)} has changed since {runs:,} of the runs "
        f"were made. Repeat the command that made them with 'rerun=[{','.join(listed)}]', "
        "or with rerun=stale."
    )
