"""Choosing, marking and writing tables, and how they fit a terminal and a page."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers.commands import cells
from helpers.domainbed import log
from helpers.runs import run_here
from hypothesis import given, strategies
from scipy import stats
from statsmodels.stats.multitest import multipletests

from dabench.errors import UserError
from dabench.report import latex
from dabench.report.significance import compare, holm
from dabench.report.table import Table

ROWS = ("ERM", "IRM", "CORAL", "MMD")


@pytest.fixture
def scores():
    """By row, trial and target, on two datasets. IRM is better than ERM, and MMD worse."""
    noise = np.random.RandomState(0).rand(4, 4, 3) / 20
    scores = noise + np.array([0.5, 0.7, 0.505, 0.3])[:, None, None]
    for row, trial, target in np.ndindex(scores.shape):
        for dataset, less in (("ColoredMNIST", 0), ("Mine", 0.1)):
            own = [(1, 1, scores[row, trial, target] - less)]
            place = f"s/{dataset}{row}{trial}{target}"
            log(place, own, [target], trial, algorithm=ROWS[row], dataset=dataset)
    return 100 * scores


def test_rows_and_columns_are_chosen_and_ordered(cli, scores):
    keys = ["algorithms=[mmd,ERM]", "datasets=[mine,colored_mnist]", "tables=summary"]
    lines = cli("report", "s", *keys).out.splitlines()
    assert lines[0].endswith("Model selection: training-domain validation set")
    assert lines[2].split()[::3] == ["Algorithm", "Average"]
    assert lines[2].split()[1] == "Mine"
    assert [line.split()[0] for line in lines[4:6]] == ["MMD", "ERM"]
    assert sum(line.startswith("─") for line in lines) == 3
    assert {target for *_, target in cells(cli("report", "s", *keys, "format=csv").out)} == {"Avg"}
    with pytest.raises(UserError, match=r"'corral'.*CORAL"):
        cli("report", "s", "algorithms=corral")


def test_one_dataset_has_one_table_and_no_note_is_repeated(cli, scores):
    assert cli("report", "s", "datasets=mine").out.count("Algorithm") == 1
    printed = cli("report", "s", "selection=[training_domain,oracle]", "baseline=erm").out
    for words in ("± is the", "↑ and ↓", "▸ The best", "Mine: accuracy", "Ranks are"):
        assert printed.count(words) == 1


@pytest.mark.parametrize(
    ("form", "mark"),
    [
        ("terminal", r"▸(\d+\.\d)"),
        ("markdown", r"\*\*(\d+\.\d)"),
        ("latex", r"\\textbf\{\\boldmath (\d+\.\d)"),
        ("html", r"<strong>(\d+\.\d)"),
    ],
)
def test_every_format_marks_the_best(cli, scores, form, mark):
    printed = cli("report", "s", f"format={form}", "tables=summary").out
    assert re.findall(mark, printed) == [f"{scores[1].mean() - less:.1f}" for less in (0, 10, 5)]


def test_training_on_the_target_is_never_the_best(cli):
    rows = ["erm", "coral", "train_on_target"]
    run_here(datasets=["two_moons"], algorithms=rows, steps=60, trials=1, dataset__degrees=90)
    lines = cli("report", "out").out.splitlines()[4:7]
    assert max(lines, key=lambda line: float(re.search(r"\d+\.\d", line)[0])) == lines[2]
    assert "▸" in lines[0] + lines[1]
    assert "▸" not in lines[2]


def test_p_values_are_scipys_and_the_correction_is_statsmodels(cli, scores):
    found = cells(cli("report", "s", "baseline=erm", "datasets=colored_mnist", "format=csv").out)
    for heading, own in (("Avg", scores.mean(axis=2)), ("+80%", scores[:, :, 1])):
        right = [stats.ttest_rel(row, own[0]).pvalue for row in own[1:]]
        rows = [found["training_domain", row, heading] for row in ROWS[1:]]
        assert [float(row["p"]) for row in rows] == pytest.approx(right)
        corrected = multipletests(right, method="holm")[1]
        assert [float(row["p_holm"]) for row in rows] == pytest.approx(corrected)
    lines = cli("report", "s", "baseline=erm", "tables=summary").out.splitlines()[4:8]
    assert [re.sub("[^↑↓]", "", line) for line in lines] == ["", "↑↑↑", "", "↓↓↓"]


def test_the_comparison_has_scipys_interval_and_ranks(cli, scores):
    table = json.loads(cli("report", "s", "baseline=erm", "format=json").out)["tables"][0]
    rows = [dict(zip(table["header"], row, strict=True)) for row in table["rows"][:4]]
    low, high = stats.ttest_rel(*scores.mean(axis=2)[1::-1]).confidence_interval()
    assert rows[1]["95% interval"] == f"{low:+.1f} to {high:+.1f}"
    assert (rows[1]["Verdict"], rows[1]["Pairs won"]) == ("better", "12 of 12")
    ranks = stats.rankdata(-scores.mean(axis=1), axis=0).mean(axis=1)
    assert [row["Mean rank"] for row in rows] == [f"{rank:.1f}" for rank in ranks]


@given(strategies.lists(strategies.floats(0, 1), min_size=1, max_size=12))
def test_holms_correction(p_values):
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_a_lower_error_is_a_gain_and_rounding_is_no_difference():
    base = {0: 0.3, 1: 0.6, 2: 0.9}
    rows = {"base": base, "same": {0: 0.1 + 0.2, 1: 0.2 + 0.4, 2: 0.9 + 1e-16}}
    found = compare(rows | {"lower": {0: 0.1, 1: 0.41, 2: 0.7}}, "base", higher_is_better=False)
    assert found["same"].p == 1
    assert found["lower"].is_gain
    assert found["lower"].is_significant


def test_equal_differences_get_the_sign_tests_p():
    for trials in (2, 3, 7):
        rows = {"base": dict.fromkeys(range(trials), 85), "own": dict.fromkeys(range(trials), 95)}
        right = stats.binomtest(trials, trials).pvalue
        assert compare(rows, "base", higher_is_better=True)["own"].p == pytest.approx(right)


def test_output_writes_the_format_of_its_suffix(cli, scores):
    for name, form in {"t.tex": "latex", "a/t.CSV": "csv", "t.txt": "terminal"}.items():
        assert cli("report", "s", f"output={name}").out == ""
        assert Path(name).read_text(encoding="utf-8") == cli("report", "s", f"format={form}").out
    for name in ("s", "s/Mine000/results.jsonl"):
        with pytest.raises(UserError, match="output"):
            cli("report", "s", f"output={name}")


def test_winners_fit_100_columns_and_their_commands_still_run(cli):
    run_here(algorithms=["dann"], targets=["d"], draws=2, trials=1, steps=2)
    printed = cli("report", "out", "winners=true").out
    plugins = re.compile(r"^ +plugins=.*|^ +'plugins=.*", re.MULTILINE)  # One word, of any length.
    assert max(map(len, plugins.sub("", printed).splitlines())) <= 100
    pasted = re.search(r"dabench train(.*\\\n)*.*", printed)[0].replace("\\\n", "")
    winner = json.loads(cli("report", "out", "format=json").out)["cells"][0]["winners"][0]
    assert shlex.split(pasted) == shlex.split(winner["command"])
    assert 1 < winner["criterion"] <= 100


def test_latex_has_real_minus_signs_and_a_label():
    table = Table("A-b", ["", "-90%"], [["x-1", "-0.5 (-3%)"], ["y", "-*"]], rule="last")
    written = " ".join(latex.latex(table).split())
    for part in (r"$-$90\%", r"x-1 & $-$0.5 ($-$3\%)", "--{*}", r"\label{tab:a-b-last}"):
        assert part in written
    assert r"\caption{A-b. Model selection: last.}" in written


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles_and_fits_the_page(cli, scores):
    labels = [
        {"name": "irm", "label": label} for label in ("[=A1|<$5_{%}\\input ~#&λé日Δϝ–ű", "(b)")
    ]
    run_here(pairs=["all"], algorithms=["erm", *labels], steps=1, trials=1, output_dir="s/out")
    keys = ["format=latex", "spread=sem", "baseline=erm", "budget=true", "winners=true"]
    tables = cli("report", "s", *keys).out.replace(r"\end{table}", r"\end{table}\clearpage")
    # Without its box, on a page as wide as a conference paper's, TeX checks each table's width.
    tables = r"\setlength{\hsize}{410pt}\setlength{\columnwidth}{410pt}" + tables
    tables = tables.replace(r"\makebox[\linewidth]", "")
    Path("t.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{tables}\end{{document}}"
    )
    for _ in range(2):  # A label that is defined twice shows in the second pass.
        done = subprocess.run(["pdflatex", "-halt-on-error", "t"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-1500:]
    assert not re.search("Overfull|multiply|too large", done.stdout), done.stdout
