"""Which runs are the same run, and which may share a cell."""

from functools import lru_cache

from dabench.config.schema import TRAINING_KEYS, RunConfig
from dabench.files import digest

# Ids have always held these. Any other key counts only away from its default, so that adding a
# key changes no id.
_ALWAYS_IN_ID = {"setting", "steps", "eval_every", "batch_size", "lr", "weight_decay"}
_ALWAYS_IN_ID |= {"optimizer", "schedule", "warmup", "precision"}
_REMEMBERED = 20_000  # More than the rows of any plan, and of its records.


@lru_cache(_REMEMBERED)
def values_key(config: RunConfig) -> str:
    """Runs may share a cell only if this, their data and their code are the same."""
    defaults = {k: key.default for k, key in TRAINING_KEYS.items() if k not in _ALWAYS_IN_ID}
    values = {k: v for k, v in config.values.items() if v not in (None, defaults.get(k))}
    return digest([config.names, config.data.label, values, dict(config.search)])


def config_id(config: RunConfig) -> str:
    """Two configs share their runs only if this is the same: their values, and their files."""
    return digest([values_key(config), config.files_id]) if config.files_id else values_key(config)
