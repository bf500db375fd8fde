"""From an archive of runs to the text that `report` prints."""

from dataclasses import asdict, dataclass
from typing import Any

from dabench.config.registry import Registry
from dabench.errors import UserError
from dabench.records.archive import Archive
from dabench.records.staleness import advice
from dabench.report import budget, comparison, export, formats, leaderboard, published, winners
from dabench.report.groups import Group, group_runs
from dabench.report.results import Results, select
from dabench.report.table import Table
from dabench.selection.base import Rule, default_rule

FURTHER = ("published", "baseline", "budget", "winners")


@dataclass
class Report:
    sections: list[Results]
    settings: dict[str, Any]
    notes: list[str]
    refusals: list[str]
    """For each rule that the runs cannot support, what to run."""

    @classmethod
    def of(cls, archive: Archive, registry: Registry, settings: dict[str, Any]) -> "Report":
        groups = group_runs(archive, registry)
        if not groups:
            raise UserError("; ".join(["found no finished runs", *archive.notes[:3]]))
        names = settings["selection"] or [
            default_rule(registry, group.recipe.names["dataset"]) for group in groups
        ]
        if settings["published"]:  # Published errors can only be compared with their own kind.
            settings = settings | {"spread": "sem"}
        report = cls([], settings, list(archive.notes), [])
        for rule in {r.name: r for r in (Rule.named(registry, name) for name in names)}.values():
            sections = select(groups, rule)
            if _is_supported(sections, rule):
                report.sections += sections
            else:
                report.refusals.append(_what_to_run(groups, rule))
        stale = {run: names for group in groups for run, names in group.stale.items()}
        if stale:
            changed = {name for names in stale.values() for name in names}
            report.notes.append(advice(changed, len(stale)))
        return report

    def tables(self) -> list[Table]:
        spread = self.settings["spread"]
        main = [table for results in self.sections for table in leaderboard.tables(results, spread)]
        return main + self.further_tables()

    def further_tables(self) -> list[Table]:
        settings, tables = self.settings, comparison.losses_to_oracle(self.sections)
        for results in self.sections:
            if settings["published"]:
                tables += published.beside(results)
            if settings["baseline"]:
                tables.append(comparison.against(results, settings["baseline"]))
            if settings["budget"] or settings["format"] == "html":
                tables += budget.tables(results)
            if settings["winners"] or settings["format"] == "html":
                tables.append(winners.table(results))
        return tables

    def render(self) -> str:
        form, spread = self.settings["format"], self.settings["spread"]
        if form == "csv":
            if asked := [key for key in FURTHER if self.settings[key]]:
                raise UserError(f"{asked[0]} adds tables that CSV cannot hold; use format=json")
            return export.as_csv(export.rows(self.sections, spread), export.FIELDS)
        if form == "html":
            from dabench.report.page import page

            return page(self.sections, self.tables(), self.notes)
        if form == "json":
            further = [asdict(table) for table in self.further_tables()]
            return export.as_json(self.sections, spread, {"tables": further, "notes": self.notes})
        return "\n\n".join(map(formats.RENDERERS[form], self.tables()))


def _is_supported(sections: list[Results], rule: Rule) -> bool:
    return any(
        cell.scores or "diverged" in cell.marks or rule.name in group.rules
        for results in sections
        for _, group, _, cell in results.each_cell()
    )


def _what_to_run(groups: list[Group], rule: Rule) -> str:
    if all(rule.refusal(group.recipe) for group in groups):
        return str(rule.refusal(groups[0].recipe))
    if rule.default_draw_only:
        lack = "the default hyperparameters (draw=0)"
    elif rule.needs_helpers:
        lack = "runs that hold out a second domain"
    else:
        lack = f"measurements at every checkpoint ({', '.join(sorted(rule.needs))})"
    return (
        f"selection={rule.name} needs {lack}, which these records lack. Launch the sweep again "
        f"with 'selections=[{rule.name}]' and the same output_dir; it runs only what is missing."
    )
