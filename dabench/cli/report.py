"""Prints tables from the runs at any depth below each DIR: dabench's, or DomainBed's logs.

A sweep's folder remembers its own rules, format and spread. `dabench report published` prints
the published leaderboard.
"""

from typing import Any

from dabench.cli import arguments
from dabench.config import keys
from dabench.config.registry import Registry
from dabench.errors import UserError, note
from dabench.records import archive
from dabench.records.archive import Archive

KEYS = keys.REPORT | arguments.PLUGINS


def main(rest: list[str]) -> None:
    words, given = arguments.parse(rest, KEYS | {"selections": KEYS["selection"]})
    if "selections" in given:
        given["selection"] = given.pop("selections")
    folders = arguments.folders(words, "report DIR... [key=value ...]")
    settings = keys.settle(KEYS, given)
    if words == ["published"] and not folders[0].exists():
        _show_published(Registry(), settings)
        return
    found = archive.load(folders, Registry.with_plugins(given.get("plugins")))
    plugins = [folder for plan in found.plans for folder in plan.plugins]
    plugins += {folder for run in found.runs for folder in run.paths.get("plugins", ())}
    registry = arguments.registry_for(given, plugins)
    remembered = {key: value for plan in found.plans for key, value in plan.report.items()}
    rules = dict.fromkeys(name for plan in found.plans for name in plan.report["selection"])
    for name in () if given.get("selection") else list(rules):
        if not registry.find("selection", name):
            note(f"The sweep's rule {name} is not known here; name its folder with plugins=DIR.")
            del rules[name]
    show(found, registry, remembered | {"selection": list(rules)} | given)


def show(found: Archive, registry: Registry, given: dict[str, Any]) -> Any:
    from dabench.report.report import Report

    report = Report.of(found, registry, keys.settle(keys.REPORT, given))
    for message in report.notes:
        note(message)
    if report.sections:
        print(report.render())
    if report.refusals:
        raise UserError("\n".join(report.refusals))
    return report


def _show_published(registry: Registry, settings: dict[str, Any]) -> None:
    from dabench.report import published

    print(
        published.render(registry, settings["selection"] or ["training_domain"], settings["format"])
    )
