"""Plans a sweep, runs what is missing, and prints its tables.

NAME is one of `dabench list sweeps`. Any key of `train` or `report` may be given too.
"""

from dabench import overrides
from dabench.api.sweeps import SweepFailed, run_sweep
from dabench.cli.report import show
from dabench.config.keys import keys_of
from dabench.errors import UserError
from dabench.sweep.config import SWEEP_KEYS, SweepConfig

KEYS = keys_of(SweepConfig)


def main(rest: list[str]) -> None:
    """Run the command."""
    words, given = overrides.split(rest, SWEEP_KEYS)
    if len(words) > 1 or not rest:
        extra = f"; '{words[1]}' is not of the form key=value" if words else ""
        raise UserError(f"usage: dabench sweep [NAME_OR_YAML] [key=value ...]{extra}")
    try:
        show(run_sweep(*words, **given))
    except SweepFailed as error:
        if error.results:
            show(error.results)
        raise
