"""Trains one model, and prints its score.

An entry's own arguments are keys too, as in `algorithm.penalty_weight=10`. Hydra's options work:
`--cfg job` prints what will run, `-m` runs several, and `--config-dir` adds config groups.
"""

from dabench import overrides
from dabench.sweep.config import TRAIN_KEYS

KEYS = TRAIN_KEYS


def main(rest: list[str]) -> None:
    """Run the command."""
    if any(
        word.startswith(("-", "+", "~", "hydra")) or "/" in word.partition("=")[0] for word in rest
    ):
        from dabench.cli import hydra_app

        hydra_app.main(rest)
        return
    from dabench.api.training import train

    print(train(**overrides.only_keys(rest, KEYS)))
