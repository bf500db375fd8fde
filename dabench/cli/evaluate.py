"""Reloads the model that a run kept, and scores it on its target or on another domain.

Prints the score, each class's recall and precision, and the confusion matrix.
"""

from pathlib import Path
from typing import Any

import orjson

from dabench import gc
from dabench.cli import arguments
from dabench.config.keys import Key, Overrides
from dabench.errors import UserError, count, note
from dabench.files import atomic
from dabench.inspection.config import RELOAD_KEYS

KEYS = {
    "target": Key(str, None, "The domain to score; the run's own target by default."),
    "predictions": Key(str, None, "Write each example's prediction to this CSV file."),
    "format": Key(str, "terminal", "How to print.", ("terminal", "markdown", "latex", "json")),
    **RELOAD_KEYS,
}


def reload(folder: str, given: Overrides, untrained: bool = False) -> Any:
    """The `Trained` run in a folder."""
    with gc.importing():
        from dabench.inspection.trained import Trained, find_run

    own = {key: value for key, value in given.items() if key in RELOAD_KEYS}
    return Trained.load(find_run(Path(folder).expanduser()), {}, own, untrained)


def main(rest: list[str]) -> None:
    """Run the command."""
    words, given = arguments.parse(rest, KEYS)
    if len(words) != 1:
        raise UserError("usage: dabench evaluate RUN_DIR [key=value ...]")
    trained, form = reload(words[0], given), given.get("format", KEYS["format"].default)

    from dabench.inspection.scores import score
    from dabench.report import export, formats
    from dabench.report.table import Table, figure

    job, metric = trained.run.job, trained.run.metric
    scored = score(trained, job.config.data.domain(given.get("target", job.held_out[0])))
    if "predictions" in given:
        path, rows = Path(given["predictions"]).expanduser(), scored.predictions()
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic(path) as scratch:
            text = export.as_csv(rows, list(rows[0])) + "\n"
            scratch.write_text(text, encoding="utf-8", errors="surrogateescape")
        note(f"wrote {count(len(rows), 'prediction')} to {path}")
    facts = {"domain": scored.domain, "split": scored.part, "examples": len(scored.y)}
    facts["step"] = trained.kept.step
    if trained.kept.selection:
        facts["selection"] = trained.kept.selection
    if form == "json":
        facts |= {"metric": metric.name, "score": scored.score}
        if scored.classes:
            facts |= {"classes": scored.by_class(), "confusion": scored.confusion().tolist()}
        print(orjson.dumps(facts, option=orjson.OPT_INDENT_2).decode())
        return
    header = [name.capitalize() for name in (*facts, metric.name)]
    row = [*map(str, facts.values()), figure(scored.score, metric.places + 1)]
    tables = [Table(str(job), header, [row], text_columns=2), *scored.tables()]
    print("\n\n".join(map(formats.RENDERERS[form], tables)))
