"""Draws an image, and prints the name of its file.

gallery dataset=NAME     examples from each domain
features RUN_DIR         features by domain and by class, before and after
boundary RUN_DIR         a toy's decision boundary, and any importance weights
translations RUN_DIR     CycleGAN's translations and reconstructions
distance RUN_DIR         source error and proxy A-distance, before and after
"""

from pathlib import Path
from typing import Any

from dabench import gc, overrides
from dabench.cli.evaluate import reload
from dabench.config.compose import compose
from dabench.config.keys import Key, Overrides
from dabench.config.registry import Registry
from dabench.errors import UserError, check_known, unknown
from dabench.inspection.config import RELOAD_KEYS
from dabench.plugins.trust import trust
from dabench.training.runtime import RuntimeConfig

KINDS = ("gallery", "features", "boundary", "translations", "distance")
KEYS = {
    "output": Key(str, None, "The file to write, as .png, .pdf or .svg; KIND.png by default."),
    "before": Key(str, None, "A run to compare with; by default, the model before training."),
    "dataset": Key(str, None, "For a gallery, with any of its own keys."),
    **RELOAD_KEYS,
}


def main(rest: list[str]) -> None:
    """Run the command."""
    words, given = overrides.split(rest, KEYS)
    check_known("key", (key for key in given if not key.startswith("dataset.")), KEYS)
    if words and words[0] not in KINDS:
        raise unknown("kind of plot", words[0], KINDS)
    if not words or len(words) != (1 if words[0] == "gallery" and "dataset" in given else 2):
        raise UserError("usage: dabench plot gallery dataset=NAME, or dabench plot KIND RUN_DIR")
    path = Path(given.get("output") or f"{words[0]}.png").expanduser()
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise UserError("output must end in .png, .pdf or .svg")
    if words[0] == "gallery":
        canvas = _gallery({"dataset": words[-1]} | given)
    else:
        canvas = _of_run(words[0], words[1], given)
    path.parent.mkdir(parents=True, exist_ok=True)
    canvas.savefig(path, dpi=130)
    print(path)


def _gallery(given: Overrides) -> Any:
    registry = Registry(given.get("plugins"))
    trust(registry.plugins)
    own = {key: value for key, value in given.items() if key.startswith("dataset")}
    config = compose(registry, own | {"algorithm": "erm"})

    with gc.importing():
        from dabench.inspection import figures
        from dabench.training.datasets import build_dataset

    runtime = RuntimeConfig.of(registry, given, "train")
    with runtime.importer.active():
        return figures.gallery(
            build_dataset(config, runtime), config.data.domains, config.data.label
        )


def _of_run(kind: str, folder: str, given: Overrides) -> Any:
    after = reload(folder, given)

    with gc.importing():
        from dabench.data.tasks import Classification
        from dabench.inspection import features, figures
        from dabench.report.formats import terminal
        from dabench.report.table import Table

    if kind in ("boundary", "translations"):
        return getattr(figures, kind)(after)
    before = reload(given.get("before") or folder, given, untrained=not given.get("before"))
    if kind == "features":
        return figures.embedding(before, after)
    if not isinstance(after.algorithm.task, Classification):
        raise UserError("the bound is about classification")
    names = [figures.describe(before), figures.describe(after)]
    names[0] += " (before)" * (names[0] == names[1])
    terms = {
        name: (features.source_error(trained), features.proxy_a_distance(trained))
        for name, trained in zip(names, (before, after), strict=True)
    }
    rows = [[name, f"{error:.3f}", f"{distance:.3f}"] for name, (error, distance) in terms.items()]
    footer = [
        "target error ≤ source error + ½ distance + the least joint error (Ben-David et al. 2010)",
        "The last term needs target labels, and alignment can raise it. The distance is 0 for "
        "domains that a fresh linear probe cannot tell apart, and 2 for separable ones.",
    ]
    title = str(after.run.job)
    print(terminal(Table(title, ["Model", "Source error", "Proxy A-distance"], rows, footer)))
    return figures.bound(terms, title)
