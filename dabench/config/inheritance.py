"""Hydra's `defaults` lists, without its global state, which belongs to the caller."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hydra._internal.config_repository import ConfigRepository
from hydra._internal.defaults_list import create_defaults_list
from hydra.errors import HydraException
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf

from dabench import yamlfile
from dabench.errors import UserError, check_known


def lineage(kind: str, name: str, files: Mapping[str, Path]) -> dict[str, dict[str, Any]]:
    """The contents of an entry's file and of its ancestors', by name, in the order of merging."""
    repository = _Repository(kind, files)
    try:
        order = create_defaults_list(repository, f"{kind}/{name}", [], False, False).defaults
    except RecursionError as error:
        raise UserError(f"{files[name]} inherits from itself") from error
    except (HydraException, ValueError) as error:
        raise UserError(f"{files[name]}: {str(error).splitlines()[0]}") from error
    names = (Path(str(default.config_path)).name for default in order)
    return {name: repository.contents[name][1] for name in names}


class _Repository(ConfigRepository):
    """Serves the files of one kind, each read within the limits on its size."""

    def __init__(self, kind: str, files: Mapping[str, Path]) -> None:
        self.kind, self.files, self.sources = kind, files, []
        self.contents: dict[str, tuple[ConfigResult, dict[str, Any]]] = {}

    def config_exists(self, config_path: str) -> bool:
        return True

    def load_config(self, config_path: str) -> ConfigResult:
        name = config_path.removeprefix(f"{self.kind}/")
        if name not in self.contents:
            written = yamlfile.read(self.files[name])
            listed = written.pop("defaults", None) or []
            parents = [str(one) for one in (listed if isinstance(listed, list) else [listed])]
            what = f"{self.kind} in the defaults of {self.files[name]}:"
            check_known(what, parents, [*self.files, "_self_"])
            result = ConfigResult("dabench", config_path, OmegaConf.create(), {"package": None})
            result.defaults_list = self._create_defaults_list(
                config_path, OmegaConf.create(parents)
            )
            self.contents[name] = result, written
        return self.contents[name][0]
