"""Reloads the model that a run kept, and scores it on its target or on another domain.

Prints the score, each class's recall and precision, and the confusion matrix.
"""

from pathlib import Path
from typing import Any

import orjson

from dabench import gc
from dabench.cli import arguments
from dabench.config import keys
from dabench.errors import UserError, count, note
from dabench.files import atomic

RELOADING = {
    **{name: keys.EXECUTION[name] for name in ("data_dir", "device", "threads", "plugins")},
    "dataset.path": keys.Key(str, None, "Where your own data is now, if it has moved."),
    "model.weights": keys.Key(str, None, "Where the pretrained weights are now."),
}
KEYS = {
    "target": keys.Key(str, None, "The domain to score; the run's own target by default."),
    "predictions": keys.Key(str, None, "Write each example's prediction to this CSV file."),
    "format": keys.Key(str, "terminal", "How to print.", ("terminal", "markdown", "latex", "json")),
    **RELOADING,
}


def reload(folder: str, given: dict[str, Any], untrained: bool = False) -> Any:
    with gc.importing():
        from dabench.inspection.trained import Trained, find_run

    run = find_run(Path(folder).expanduser())
    registry = arguments.registry_for(given, run.paths.get("plugins", []))
    return Trained.load(
        run, registry, {k: v for k, v in given.items() if k in RELOADING}, untrained
    )


def main(rest: list[str]) -> None:
    words, given = arguments.parse(rest, KEYS)
    settings = keys.settle(KEYS, given)
    if len(words) != 1:
        raise UserError("usage: dabench evaluate RUN_DIR [key=value ...]")
    trained = reload(words[0], given)

    from dabench.inspection.scores import score
    from dabench.report import export, formats
    from dabench.report.table import Table, figure

    job, metric = trained.run.job, trained.run.metric
    scored = score(trained, job.recipe.domain(settings["target"] or job.held_out[0]))
    if settings["predictions"]:
        path, rows = Path(settings["predictions"]).expanduser(), scored.predictions()
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic(path) as scratch:
            text = export.as_csv(rows, list(rows[0])) + "\n"
            scratch.write_text(text, encoding="utf-8", errors="surrogateescape")
        note(f"wrote {count(len(rows), 'prediction')} to {path}")
    facts = {"domain": scored.domain, "split": scored.part, "examples": len(scored.y)}
    facts["step"] = trained.step
    if settings["format"] == "json":
        facts |= {"metric": metric.name, "score": scored.score}
        if scored.classes:
            facts |= {"classes": scored.by_class(), "confusion": scored.confusion().tolist()}
        print(orjson.dumps(facts, option=orjson.OPT_INDENT_2).decode())
        return
    header = [name.capitalize() for name in (*facts, metric.name)]
    row = [*map(str, facts.values()), figure(scored.score, metric.places + 1)]
    tables = [Table(str(job), header, [row], text_columns=2), *scored.tables()]
    print("\n\n".join(map(formats.RENDERERS[settings["format"]], tables)))
