"""From an archive of runs to the text that `report` prints."""

from dataclasses import asdict, dataclass, replace

from dabench.config.registry import Registry
from dabench.errors import UserError
from dabench.records.archive import Archive
from dabench.records.staleness import advice
from dabench.report import budget, comparison, export, formats, leaderboard, published, winners
from dabench.report.config import ReportConfig
from dabench.report.groups import Group, group_runs
from dabench.report.results import RuleResults, select
from dabench.report.table import Table
from dabench.selection.base import Rule, default_rule

FURTHER = ("published", "baseline", "budget", "winners")


@dataclass
class Report:
    """The selected results of some runs, under each rule."""

    sections: list[RuleResults]
    config: ReportConfig
    groups: list[Group]
    notes: list[str]
    """What was left out, is stale or could not be checked."""
    refusals: list[str]
    """For each rule that the runs cannot support, what to run."""

    @classmethod
    def of(cls, archive: Archive, registry: Registry, config: ReportConfig) -> "Report":
        """Group the runs into rows, and select."""
        notes = list(archive.notes)
        groups = group_runs(archive, registry, notes)
        if not groups:
            raise UserError("; ".join(["found no finished runs", *notes[:3]]))
        names = config.selection or [default_rule(group.dataset_entry) for group in groups]
        if config.published:  # Published errors can only be compared with their own kind.
            config = replace(config, spread="sem")
        report = cls([], config, groups, notes + _doubts(groups), [])
        for rule in {r.name: r for r in (Rule.named(registry, name) for name in names)}.values():
            sections = select(groups, rule)
            if _is_supported(sections, rule):
                report.sections += sections
            else:
                report.refusals.append(_what_to_run(groups, rule))
        return report

    def tables(self) -> list[Table]:
        """The leaderboard's tables, and then the further ones."""
        spread = self.config.spread
        main = [table for results in self.sections for table in leaderboard.tables(results, spread)]
        return main + self.further_tables()

    def further_tables(self) -> list[Table]:
        """The comparisons, budgets and winners that the config asks for."""
        config, tables = self.config, comparison.losses_to_oracle(self.sections)
        for results in self.sections:
            if config.published:
                tables += published.beside(results)
            if config.baseline:
                tables.append(comparison.against(results, config.baseline))
            if config.budget or config.format == "html":
                tables += budget.tables(results)
            if config.winners or config.format == "html":
                tables.append(winners.table(results))
        return tables

    def render(self) -> str:
        """All of it, in the config's format."""
        form, spread = self.config.format, self.config.spread
        if form == "csv":
            if asked := [key for key in FURTHER if getattr(self.config, key)]:
                raise UserError(f"{asked[0]} adds tables that CSV cannot hold; use format=json")
            return export.as_csv(export.rows(self.sections, spread), export.FIELDS)
        if form == "html":
            from dabench.report.page import page

            return page(self.sections, self.tables(), self.notes)
        if form == "json":
            further = [asdict(table) for table in self.further_tables()]
            return export.as_json(self.sections, spread, {"tables": further, "notes": self.notes})
        return "\n\n".join(map(formats.RENDERERS[form], self.tables()))


def _doubts(groups: list[Group]) -> list[str]:
    verdicts = {run: verdict for group in groups for run, verdict in group.verdicts.items()}
    stale = [verdict.changed for verdict in verdicts.values() if verdict.changed]
    entries = {name for group in groups for name in group.config.names.values()}
    notes = [advice(set().union(*stale), len(stale), entries)] if stale else []
    if unchecked := sorted({name for verdict in verdicts.values() for name in verdict.unchecked}):
        notes.append(
            f"not checked for staleness: the code or data of {', '.join(unchecked)}, which is not "
            "where the runs found it. plugins=DIR names a folder that has moved."
        )
    return notes


def _is_supported(sections: list[RuleResults], rule: Rule) -> bool:
    return any(
        cell.scores or "diverged" in cell.marks or rule.name in group.rules
        for results in sections
        for _, group, _, cell in results.each_cell()
    )


def _what_to_run(groups: list[Group], rule: Rule) -> str:
    if all(refusals := [rule.refusal(group.config, group.dataset_entry) for group in groups]):
        return str(refusals[0])
    if rule.default_draw_only:
        lack = "the default hyperparameters (draw=0)"
    elif rule.leaves_out:
        lack = "runs that hold out a second domain"
    else:
        lack = f"measurements at every checkpoint ({', '.join(sorted(rule.needs))})"
    return (
        f"selection={rule.name} needs {lack}, which these records lack. Launch the sweep again "
        f"with 'selections=[{rule.name}]' and the same output_dir; it runs only what is missing."
    )
