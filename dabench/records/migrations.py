"""Brings what earlier releases stored to today's format, in memory. No file is changed."""

import importlib.util
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TypeVar

from dabench.errors import UserError
from dabench.files import digest
from dabench.plugins.importer import Importer
from dabench.records.job import Job
from dabench.records.stored_config import Document, to_document

FORMAT = 2
TEXT_HASH = "format 1"
"""In a migrated record, the name of a hash that was taken of an entry's text."""
T = TypeVar("T")


def record(stored: Document, path: Path) -> Document:
    """A `record.json`."""
    if _format(stored, path) == 1:
        stored["recipe"] = _recipe(stored["recipe"])
        stored["code"] = _code(stored["code"], trained_wrongly=_trained_wrongly(stored))
        has_weights = any(key.startswith("model.") for key in stored["recipe"]["paths"])
        contents = None if has_weights else stored["data"]["fingerprint"]
        stored["data"] |= {"images_only": True, "contents": contents}
        stored["measures"] = list(map(_measure, stored["measures"]))
        stored["curves"] = _renamed(stored["curves"])
    return stored


def ledger(stored: Document, path: Path) -> Document:
    """A `sweep.json`. In format 1 it held only the latest plan."""
    if _format(stored, path) > 1:
        return stored
    del stored["format"]
    stored["measures"] = list(map(_measure, stored["measures"]))
    for row in stored["rows"]:
        row["recipe"], row["leaves_out"] = _recipe(row["recipe"]), row.pop("helpers")
    return {"plans": [stored], "forgotten": []}


def state(stored: Document, job: Job, sizes: Document) -> Document:
    """What a half-finished run says of itself. It goes on under the seed that it began with."""
    if "format" in stored:
        return stored
    names, context, history = job.config.names, stored["context"], stored["history"]
    wrong = _trained_wrongly({"recipe": to_document(job.config), "draw": job.draw, "sizes": sizes})
    code = _code(context.pop("code"), trained_wrongly=wrong)
    context["measures"] = sorted(map(_measure, context["measures"]))
    rows = history.pop("rows")
    taken = dict.fromkeys(name for row in rows for name in row)
    history["curves"] = _renamed({name: [row[name] for row in rows] for name in taken})
    del history["best"], history["kept"], history["diverged"]
    seed = int(digest([names["dataset"], names["algorithm"], *job.place]), 16) % 2**31
    return stored | {"format": FORMAT, "code": code, "seed": seed}


def weights(stored: Mapping[str, T], expected: Collection[str]) -> dict[str, T]:
    """Stored weights under the names that they are `expected` to have. MIRO's were renamed."""
    return {
        k if k in expected else k.replace("spreads.", "variances."): v for k, v in stored.items()
    }


def text_hash(targets: list[str], importer: Importer) -> str:
    """Format 1's hash of some classes of a user's, from their files as they are now."""
    texts = {}
    for module in (target.rpartition(".")[0] for target in targets):
        files = importer.files_of(module, by_name=False)
        for name, path in files.items():
            is_plugin = any(map(path.is_relative_to, importer.folders))
            is_above = module.startswith(f"{name}.")
            if (is_plugin or path.parent == files[module].parent) and not is_above:
                texts[name] = importlib.util.decode_source(importer.text(path))
    return digest([targets, texts])


def _format(stored: Document, path: Path) -> int:
    if stored["format"] > FORMAT:
        raise UserError(f"{path} has format {stored['format']}; upgrade dabench to read it")
    return stored["format"]


def _recipe(recipe: Document) -> Document:
    flags = {name: bool(recipe["values"].get(name)) for name in ("transductive", "tune_once")}
    return recipe | {"values": recipe["values"] | flags, "files_id": None}


def _code(hashes: Mapping[str, str], trained_wrongly: bool) -> Document:
    """A format-1 run counts as version 1 of everything, unless it met a fault of that core."""
    code = {kind: {"version": "1", TEXT_HASH: text} for kind, text in hashes.items()}
    return code | {"core": {"version": "0" if trained_wrongly else "1"}}


def _trained_wrongly(stored: Document) -> bool:
    names, values, search = (stored["recipe"][part] for part in ("names", "values", "search"))
    ignored = re.compile(r"dataset\.|(shots|label_shift|groups|transductive)$")
    has_test_files = any("test" in parts for parts in stored["sizes"]["sources"].values())
    return any(
        [
            stored["draw"] and any(map(ignored.match, search)),  # The draw never reached the data.
            values.get("transductive") and values.get("shots") and has_test_files,  # Fixed shots.
            any(key.startswith("algorithm.") for key in stored["recipe"]["paths"]),  # It got None.
            names["algorithm"] == "swad" and values.get("algorithm.base") == "erm_plus_plus",
        ]
    )


def _measure(name: str) -> str:
    return name.replace("dabench.training.signals.", "dabench.selection.validators.")


def _renamed(curves: Mapping[str, T]) -> dict[str, T]:
    return {_measure(name): curve for name, curve in curves.items()}
