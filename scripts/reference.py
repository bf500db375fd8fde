"""Prints docs/reference.md from the registry and the key tables; a test keeps the two equal."""

from typing import Any

from dabench.config import keys, yamlfile
from dabench.config.registry import Entry, Registry
from dabench.sweep.file import sweep_files

OPENING = """# Reference

`make docs` writes this page from the registry. Set an entry's argument with its kind in front, as
in `algorithm.penalty_weight=10`. "From" gives the space that draws come from."""


def shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    return str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)


def table(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"\n## {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |")


def arguments(entry: Entry) -> str:
    lines = []
    for name, default in entry.arguments.items():
        space, limits = entry.get("search", {}).get(name), entry.get("limits", {}).get(name)
        line = f"`{name}={shown(default) or 'null'}`" + (f" from `{space}`" if space else "")
        lines.append(line + (f" ({', '.join(limits)})" if isinstance(limits, list) else ""))
    return "<br>".join(lines)


def algorithm(entry: Entry) -> list[str]:
    own, adapting = arguments(entry), arguments(entry.under(["unlabelled"]))
    settings = (
        "those of its base"
        if "base" in entry.arguments
        else ", ".join(entry.get("settings", ["generalization"]))
    )
    return [settings, own if own == adapting else f"{own}<br>In adaptation:<br>{adapting}"]


def dataset(entry: Entry) -> list[str]:
    entry = entry.under(["unlabelled"] if entry.get("setting") else [])
    run = "<br>".join(f"`{key}={shown(value)}`" for key, value in entry.get("run", {}).items())
    return [
        ", ".join(entry.get("domains", [])),
        f"`model={entry['model']}`<br>{run}",
        arguments(entry),
    ]


def main() -> None:
    registry = Registry()
    print(OPENING)
    sections = {
        "algorithm": (["Settings", "Arguments"], algorithm),
        "dataset": (["Domains", "Defaults", "Arguments"], dataset),
        "model": (["Arguments"], lambda entry: [arguments(entry)]),
        "selection": (
            ["Reads target labels"],
            lambda e: ["yes" if "target_val" in e.get("measures", []) else "no"],
        ),
    }
    for kind, (header, cells) in sections.items():
        rows = [[f"`{e.name}`", e["summary"], *cells(e)] for e in registry.entries(kind)]
        table(f"{kind.capitalize()}s", ["Name", "What it is", *header], rows)
    sweeps = [
        [f"`{name}`", yamlfile.read(path)["summary"]]
        for name, path in sweep_files(registry).items()
    ]
    table("Sweeps", ["Name", "What it is"], sweeps)
    tables = {
        "Keys that shape training (entries replace these defaults)": keys.TRAINING,
        "Keys that name a run": keys.POSITION,
        "Keys for where and how a run is carried out": keys.EXECUTION,
        "Keys of `sweep`": keys.SWEEP,
        "Keys of `report`": keys.REPORT,
    }
    for title, own in tables.items():
        rows = [
            [
                f"`{name}`",
                shown(key.default),
                key.help
                + (f" One of {', '.join(key.limits)}." if isinstance(key.limits, tuple) else ""),
            ]
            for name, key in own.items()
        ]
        table(title, ["Key", "Default", "Meaning"], rows)


if __name__ == "__main__":
    main()
