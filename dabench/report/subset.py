"""The rows and columns that a user asks for, in the order asked."""

from collections.abc import Callable

from dabench.errors import UserError, unknown
from dabench.names import matches
from dabench.report.config import SubsetConfig
from dabench.report.groups import Group

Spellings = Callable[[Group], tuple[str, str, str]]


def row_spellings(group: Group) -> tuple[str, str, str]:
    """A row's whole label, the label that it was given, and its entry's name."""
    return group.label, group.config.algorithm.label, group.config.algorithm.entry.name


def _column_spellings(group: Group) -> tuple[str, str, str]:
    return group.dataset, group.config.data.label, group.config.data.entry.name


def choose(groups: list[Group], subset: SubsetConfig) -> list[Group]:
    """The groups that the keys name, with their places set. A name may stand for several rows."""
    columns = _places(groups, subset.datasets, "dataset", _column_spellings)
    rows = _places(groups, subset.algorithms, "algorithm", row_spellings)
    chosen = [group for group in groups if group in columns and group in rows]
    if not chosen:
        raise UserError("none of these algorithms was run on these datasets")
    for group in chosen:
        group.order = (
            columns[group] if subset.datasets else group.order[0],
            rows[group] if subset.algorithms else group.order[1],
        )
    return sorted(chosen, key=lambda group: group.order)


def labels_meant(groups: list[Group], name: str, spell: Spellings) -> list[str]:
    """The labels that a name stands for."""
    spelled = list(map(spell, groups))
    return matches(name, *({own[0]: own[way] for own in spelled} for way in range(3)))


def _places(groups: list[Group], names: list[str], what: str, spell: Spellings) -> dict[Group, int]:
    if not names:
        return dict.fromkeys(groups, 0)
    places: dict[str, int] = {}
    for name in names:
        if not (labels := labels_meant(groups, name, spell)):
            raise unknown(f"{what} among these runs:", name, {spell(group)[0] for group in groups})
        for label in labels:
            places.setdefault(label, len(places))
    return {group: places[label] for group in groups if (label := spell(group)[0]) in places}
