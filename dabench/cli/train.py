"""Trains one model. An ordinary Hydra application, behind one step that tidies its arguments."""

import sys
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from dabench.cli import arguments
from dabench.config import keys, overrides, yamlfile
from dabench.config.registry import CONFIGS, KINDS, Registry
from dabench.errors import UserError
from dabench.selection.base import default_rule

_WITH_VALUE = {"--cfg", "-c", "--package", "-p", "--config-name", "-cn", "--config-path", "-cp"}
_CONFIG_DIR = {"--config-dir", "-cd"}


def main(rest: list[str]) -> None:
    words = [part for word in rest for part in _split_option(word)]
    pairs = list(zip(["", *words], words, strict=False))
    folders = [word for before, word in pairs if before in _CONFIG_DIR]
    for _, word in pairs:
        if word.startswith("plugins="):
            value = overrides.parse("plugins", word.partition("=")[2])
            folders += keys.EXECUTION["plugins"].check("plugins", value) or []
    registry = Registry.with_plugins(folders)
    _register(registry)

    multirun = bool({"-m", "--multirun"} & set(words))
    options, settings = [], []
    for before, word in pairs:
        if word in _CONFIG_DIR or before in _CONFIG_DIR or word.startswith("plugins="):
            continue
        if word.startswith("--e"):  # It unpickles the file that it is given.
            raise UserError("Hydra's --experimental-rerun is not supported")
        is_value = before in _WITH_VALUE or (before == "--info" and "=" not in word)
        if is_value or word.startswith("-"):
            options.append(word)
        else:
            settings.append(_tidy(word, registry, multirun))
    if registry.plugins:
        paths = list(map(str, registry.plugins))
        settings.append(f"plugins={overrides.for_hydra(paths)}")
        settings.append(f"hydra.searchpath={overrides.for_hydra([f'file://{p}' for p in paths])}")
    sys.argv = ["dabench train", *settings, *options]
    hydra.main(str(CONFIGS), "train", version_base="1.3")(task)()


def _split_option(word: str) -> list[str]:
    return word.split("=", 1) if word.startswith("--") else [word]


def _register(registry: Registry) -> None:
    schema = OmegaConf.create()
    for name in keys.TRAIN:
        OmegaConf.update(schema, name, None)
    ConfigStore.instance().store("run_keys", schema)

    def default_model(dataset: str) -> str:
        return registry.entry("model", registry.entry("dataset", dataset).get("model", "mlp")).name

    OmegaConf.register_new_resolver("default_model", default_model, replace=True)
    OmegaConf.register_new_resolver(
        "default_selection", lambda dataset: default_rule(registry, dataset), replace=True
    )


def _tidy(word: str, registry: Registry, multirun: bool) -> str:
    """Quote paths and domain names, give entries their registry names, and catch misspelt keys."""
    key, equals, text = word.partition("=")
    name = key.lstrip("+")
    if key.startswith(("hydra", "+hydra", "++hydra", "~")):
        return word
    if not equals:
        raise UserError(f"'{word}' is not of the form key=value")
    is_argument = "." in name and name.partition(".")[0] in KINDS
    if name not in (*keys.TRAIN, *KINDS) and not is_argument:
        if key.startswith("+") or any((folder / name).is_dir() for folder in registry.plugins):
            return word  # One of the user's own config groups.
        overrides.check_known([name], [*keys.TRAIN, *KINDS])
    # An argument can belong to a `when` block, which Hydra does not know to look in.
    key = f"++{name}" if is_argument else name
    if not overrides.is_text(name) or (multirun and text.startswith(("glob(", "choice("))):
        if not multirun:
            overrides.parse(name, text)
        return f"{key}={text}"
    several = multirun and not overrides.is_one_path(name) and not text.startswith("[")
    values = [
        overrides.parse(name, part) for part in (overrides.items(text) if several else [text])
    ]
    if name in KINDS:
        if name == "selection" and len(values[0] or ()) != 1:
            raise UserError("train takes one selection; `report` prints several")
        names = [value[0] if isinstance(value, list) else value for value in values]
        return f"{key}={','.join(registry.entry(name, value).name for value in names)}"
    return f"{key}={','.join(map(overrides.for_hydra, values))}"


def task(config: DictConfig) -> None:
    from dabench.cli.single import train

    try:
        given = _users_values(config)
        train(arguments.trust(Registry.with_plugins(given.get("plugins"))), given)
    except (UserError, OSError) as error:  # Hydra would add a traceback.
        sys.exit(f"error: {error}")


def _users_values(config: DictConfig) -> dict[str, Any]:
    """The entries that were chosen, and every value that is not simply an entry's own."""
    tree: Any = OmegaConf.to_container(config, resolve=True)
    runtime = HydraConfig.get()
    typed = {override.lstrip("+").partition("=")[0] for override in runtime.overrides.task}
    registry = Registry.with_plugins(tree.get("plugins"))
    given: dict[str, Any] = {kind: runtime.runtime.choices[kind] for kind in KINDS}
    for kind in KINDS:
        entry = registry.entry(kind, given[kind])
        own = yamlfile.flatten(entry.config | {"label": None, "order": None}, f"{kind}.")
        for key, value in yamlfile.flatten(tree.pop(kind), f"{kind}.").items():
            inherited = key in (f"{kind}.label", f"{kind}.order")
            if key in typed or (not inherited and (key not in own or own[key] != value)):
                given[key] = value
    run_wide = {key: value for key, value in yamlfile.flatten(tree).items() if value is not None}
    overrides.check_known(run_wide, keys.TRAIN)
    return given | run_wide
