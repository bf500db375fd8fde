"""The keys of the commands that reload a run."""

from dabench.config.keys import Key, keys_of
from dabench.training.runtime import RuntimeConfig

RELOAD_KEYS = {
    **{name: keys_of(RuntimeConfig)[name] for name in ("data_dir", "device", "threads", "plugins")},
    "dataset.path": Key(str, None, "Where your own data is now, if it has moved."),
    "model.weights": Key(str, None, "Where the pretrained weights are now."),
}
