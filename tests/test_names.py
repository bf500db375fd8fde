"""Names in any spelling, of which no two different ones are ever taken for one."""

import pytest
from helpers.commands import means
from helpers.domainbed import log
from helpers.runs import job_for, run_here, sweep_of

from dabench import UserError
from dabench.names import fold, match


@pytest.mark.parametrize(
    "spellings",
    [
        ("OfficeHome", "office-home", "Office Home"),
        ("MNIST→MNIST-M", "mnist->mnist_m"),
        ("−90%", "-90"),
    ],
)
def test_spellings_fold_together(spellings):
    assert len(set(map(fold, spellings))) == 1


def test_different_names_stay_apart():
    names = ["ERM", "ERM+", "ERM++", "ERM-", "ERM*", "ERM'", "+90%", "-90%", "90%", "1.5", "15"]
    assert len(set(map(fold, names))) == len(names)
    spelled = {"a_b": "a_b", "ab": "ab"}
    assert (match("name", "A_B", spelled), match("name", "AB", spelled)) == ("a_b", "ab")
    with pytest.raises(UserError, match="could be any of a_b, ab"):
        match("name", "a-b", spelled)


def test_erm_plus_plus_is_not_erm(cli):
    assert job_for("ERM++").config.algorithm.entry.name == "erm_plus_plus"
    assert len(sweep_of(algorithms=["ERM", "erm++"]).plan.rows) == 2
    given = {"algorithms": ["ERM", "ERM++"], "targets": ["d"]}
    assert [run_here(**given), run_here(**given, rerun=["ERM++"])] == [4, 2]
    assert "compared with ERM++" in cli("report", "out", "baseline=ERM++").out


@pytest.mark.parametrize("other", ["IRM+", "irm", "I_RM"])
def test_logs_under_two_names_never_pool(cli, other):
    log("s/a", [(1, 1, 0.2)], algorithm="IRM")
    log("s/b", [(1, 1, 0.8)], algorithm=other, trial=1)
    found = means(cli("report", "s", "format=csv"))
    assert {row: mean for (_, row, target), mean in found.items() if target == "-90%"} == {
        "IRM": 20,
        other: 80,
    }
