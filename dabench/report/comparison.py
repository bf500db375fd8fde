"""Is one row really better than another, and what does a rule lose against the oracle?"""

import numpy as np

from dabench.names import match
from dabench.report import leaderboard
from dabench.report.results import AVERAGE, DatasetResults, RuleResults
from dabench.report.table import ABSENT, Table, figure

CONFIDENCE = 0.95


def interval(differences: list[float]) -> tuple[float, float] | None:
    """Student's t interval for the mean."""
    from scipy.stats import t

    if len(differences) < 2:
        return None
    error = np.std(differences, ddof=1) / np.sqrt(len(differences))
    half = t.ppf((1 + CONFIDENCE) / 2, len(differences) - 1) * error
    return float(np.mean(differences) - half), float(np.mean(differences) + half)


def against(results: RuleResults, name: str) -> Table:
    """Rows share each trial's splits and draws, so their scores are paired by trial and target."""
    baseline = _row_named(results, name)
    ranks = mean_ranks(results)
    metrics = {group.metric for d in results.datasets for group in d.groups} - {None}
    scopes = {dataset.label: [dataset] for dataset in results.datasets}
    if len(scopes) > 1 and len(metrics) == 1:
        scopes["All"] = results.datasets
    rows = [
        [label, scope, *_paired(datasets, label, baseline), _rank(ranks, datasets, label)]
        for scope, datasets in scopes.items()
        for label in results.rows
        if any((label, AVERAGE) in dataset.cells for dataset in datasets)
    ]
    header = ["Algorithm", "Dataset", "Difference", "95% interval", "Verdict"]
    header += ["Pairs won", "Mean rank"]
    footer = [
        f"Model selection: {results.rule.title(results.setting)}",
        "Differences are paired by trial and target, and averaged over the targets.",
        "The interval is Student's t over trials, since one trial's targets share data and draws.",
        "It speaks of these domains only, and is not corrected for comparing several rows.",
        "Ranks are among all rows, by mean score on each target; 1 is best.",
    ]
    return Table(f"Compared with {baseline}", header, rows, footer, text_columns=2)


def _row_named(results: RuleResults, name: str) -> str:
    groups = [group for dataset in results.datasets for group in dataset.groups]
    labels = {group.label: group.label for group in groups}
    return match(
        "baseline row", name, labels, {g.label: g.config.algorithm.entry.name for g in groups}
    )


def _sign(dataset: DatasetResults) -> int:
    return -1 if any(g.metric and not g.metric.higher_is_better for g in dataset.groups) else 1


def _paired(datasets: list[DatasetResults], label: str, baseline: str) -> list[str]:
    def differences(dataset: DatasetResults, heading: str) -> dict[int, float]:
        own, other = (dataset.cells.get((row, heading)) for row in (label, baseline))
        if not own or not other:
            return {}
        return {t: own.scores[t] - other.scores[t] for t in own.scores.keys() & other.scores.keys()}

    averages = [differences(dataset, AVERAGE) for dataset in datasets]
    trials = sorted(set.intersection(*map(set, averages)))
    if label == baseline or not trials:
        return [ABSENT] * 4
    by_trial = [float(np.mean([own[trial] for own in averages])) for trial in trials]
    sign, places = _sign(datasets[0]), leaderboard.decimals(datasets[0])
    pairs = [sign * v for d in datasets for c in d.columns for v in differences(d, c).values()]
    marks = {m for d in datasets for row in (label, baseline) for m in d.cells[row, AVERAGE].marks}
    bounds, verdict = interval(by_trial), "needs more trials"
    if bounds:
        low, high = sorted(sign * bound for bound in bounds)
        verdict = "better" if low > 0 else "worse" if high < 0 else "not shown to differ"
    return [
        figure(float(np.mean(by_trial)), places, signed=True) + leaderboard.signs(marks),
        f"{bounds[0]:+.{places}f} to {bounds[1]:+.{places}f}" if bounds else ABSENT,
        verdict,
        f"{sum(pair > 0 for pair in pairs)} of {len(pairs)}",
    ]


def mean_ranks(results: RuleResults) -> dict[tuple[str, str], float]:
    """By dataset and row, over the targets on which every row has a score."""
    from scipy.stats import rankdata

    ranks: dict[tuple[str, str], float] = {}
    for dataset in results.datasets:
        labels = [group.label for group in dataset.groups]
        cells = [[dataset.cells.get((row, c)) for row in labels] for c in dataset.columns]
        means = np.array([[cell and cell.mean for cell in line] for line in cells], float)
        means = means[~np.isnan(means).any(axis=1)]
        if len(means):
            own = rankdata(-_sign(dataset) * means, axis=1).mean(axis=0)
            ranks.update(zip(((dataset.label, row) for row in labels), own, strict=True))
    return ranks


def _rank(ranks: dict[tuple[str, str], float], datasets: list[DatasetResults], label: str) -> str:
    own = [ranks.get((dataset.label, label), np.nan) for dataset in datasets]
    return ABSENT if np.isnan(own).any() else figure(float(np.mean(own)))


def losses_to_oracle(sections: list[RuleResults]) -> list[Table]:
    """If `oracle_best` is among the rules, a table for each dataset of what the others lose."""
    return [
        _losses(best, others, dataset)
        for best in sections
        if best.rule.name == "oracle_best"
        and (others := [r for r in sections if r.setting == best.setting and r is not best])
        for dataset in best.datasets
    ]


def _losses(best: RuleResults, others: list[RuleResults], dataset: DatasetResults) -> Table:
    twins = [next((d for d in r.datasets if d.label == dataset.label), None) for r in others]
    places = leaderboard.decimals(dataset)
    rows = [
        [
            row,
            figure(dataset.cells[row, AVERAGE].mean, places),
            *(_loss(dataset, twin, row) for twin in twins),
        ]
        for row in (group.label for group in dataset.groups)
    ]
    names = [r.rule.name + " (oracle)" * r.rule.is_oracle for r in (best, *others)]
    footer = [
        "Points lost against oracle_best, which reads target labels at every checkpoint.",
        "It chooses on the target's validation split, so a rule can beat it by chance.",
    ]
    return Table(f"{dataset.label}: what each rule loses", ["Algorithm", *names], rows, footer)


def _loss(best: DatasetResults, other: DatasetResults | None, row: str) -> str:
    top, own = best.cells[row, AVERAGE], other and other.cells.get((row, AVERAGE))
    trials = own and top.scores.keys() & own.scores.keys()
    if not own or not trials:
        return ABSENT
    lost = _sign(best) * np.mean([top.scores[trial] - own.scores[trial] for trial in trials])
    marks = leaderboard.signs(top.marks | own.marks)
    return figure(float(lost), leaderboard.decimals(best)) + marks
