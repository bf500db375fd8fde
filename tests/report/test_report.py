"""Selection and tables, against outside answers and small cases worked by hand."""

import json
import re
import shlex
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from helpers.commands import cells, means
from helpers.domainbed import log, real_logs
from helpers.layouts import write_image_tree
from helpers.paths import FIXTURES, PLUGINS
from helpers.runs import run_here

from dabench.errors import UserError

RULES = "selection=[training_domain,leave_one_domain_out,oracle]"


def test_the_vlcs_sweep_gives_its_published_tables(cli):
    keys = ["report", real_logs("vlcs_sweep"), RULES, "spread=sem"]
    printed = cli(*keys).out + cli(*keys, "tables=summary").out
    ours = [re.findall(r"\d+\.\d", line) for line in printed.splitlines() if line.startswith("ERM")]
    lines = (FIXTURES / "domainbed_vlcs_tables.txt").read_text().splitlines()
    theirs = [re.findall(r"\d+\.\d", line) for line in lines if line.startswith("ERM")]
    assert [own[:9] for own in ours[:3]] == theirs[0::2]
    assert ours[3:] == [row[:2] for row in theirs[1::2]]
    assert re.search(r"Algorithm +C +L +S +V +Avg", printed)


def test_untidy_runs_are_reported_truthfully(cli):
    folder = real_logs("untidy_runs")
    printed = cli("report", folder, "format=json")
    assert printed.err.count("unfinished") == 9
    assert "restarted" in printed.err
    reported = [cell for cell in json.loads(printed.out)["cells"] if cell["winners"]]
    assert sum("→" in cell["target"] for cell in reported) == 5  # One run has a single source.
    reported = [cell for cell in reported if "→" not in cell["target"]]
    assert {cell["algorithm"].split()[0] for cell in reported} == {"ERM", "MCR", "Union"}
    # Each finished run with one test domain is alone in its cell, or is said to be left out.
    single = [
        path
        for path in folder.rglob("results.jsonl")
        if (path.parent / "done").exists()
        and len(json.loads(path.read_text().splitlines()[-1])["args"]["test_envs"]) == 1
    ]
    assert len(reported) + printed.err.count("claims the same") == len(single)
    assert {cell["trials"] for cell in reported} == {1}


def test_each_rule_and_its_ties(cli):
    log("s/0", [(0.9, 0.1, 0.10), (0.9, 0.9, 0.11), (0.5, 0.4, 0.12)])
    log("s/1", [(0.1, 0.1, 0.20), (0.9, 0.1, 0.21), (0.9, 0.3, 0.22)], draw=1)
    for other in (0, 1):
        log(f"s/0{other}", [(0, 0, 0.1), (0, 0, 0.8), (0, 0, 0.1)], (other, 2))
        log(f"s/1{other}", [(0, 0, 0.95 - 0.4 * other)] * 3, (other, 2), draw=1)
    rules = "selection=[training_domain,leave_one_domain_out,oracle,last,oracle_best]"
    found = means(cli("report", "s", rules, "format=csv"))
    assert {rule: round(mean) for (rule, _, target), mean in found.items() if target == "-90%"} == {
        "training_domain": 21,  # The highest draw of a tie, at its earliest step.
        "leave_one_domain_out": 11,
        "oracle": 12,
        "last": 12,
        "oracle_best": 11,
    }
    assert re.search(r"ERM +11\.0§ +-10\.0§ +0\.0§ +-1\.0§ +-1\.0§", cli("report", "s", rules).out)


def test_in_generalization_even_a_tie_of_all_steps_goes_to_the_earliest(cli):
    log("s/0", [(0.5, 0.1, 0.10), (0.5, 0.1, 0.20)])
    assert means(cli("report", "s", "format=csv"))["training_domain", "ERM", "-90%"] == 10


def test_a_difference_that_rounds_to_zero_has_no_minus(cli):
    log("s/0", [(0.1, 0.9, 0.1), (0.9, 0.1, 0.1001)])
    log("s/1", [(0.1, 0.9, 0.1), (0.9, 0.1, 0.0999)], algorithm="IRM")
    keys = ["selection=[training_domain,oracle_best]", "baseline=erm", "published=true"]
    printed = cli("report", "s", *keys).out
    assert "+0.0" in printed
    assert "-0.0" not in printed


def test_a_caption_names_the_model_values_that_were_set(cli):
    run_here(model__depth=1, targets=["a"], trials=1, steps=1)
    assert "model.depth=1" in cli("report", "out").out


def test_both_spreads_and_the_average_within_trials(cli):
    for trial, score in enumerate((0.1, 0.2, 0.6)):
        for target, own in enumerate((score, 0.9 - score, 0.3)):
            log(f"s/{trial}{target}", [(1, 1, own)], (target,), trial)
    std, sem = (cells(cli("report", "s", "format=csv", f"spread={s}").out) for s in ("std", "sem"))
    assert float(std["training_domain", "ERM", "+90%"]["spread"]) == pytest.approx(700**0.5)
    assert float(sem["training_domain", "ERM", "+90%"]["spread"]) == pytest.approx(
        (1400 / 9) ** 0.5
    )
    assert float(std["training_domain", "ERM", "Avg"]["spread"]) == pytest.approx(0, abs=1e-9)
    table = cli("report", "s").out
    assert re.search(r"ERM .* 40\.0 ± 0\.0\n", table)
    assert "Model selection: training-domain validation set\n" in table


def test_missing_runs_and_domains_are_marked(cli):
    log("s/a", [(1, 1, 0.5)] * 2)
    assert "50.0§" in cli("report", "s").out
    log("s/b", [(1, 1, 0.9)], draw=1, done=False, steps=2)
    printed = cli("report", "s")
    assert "50.0*" in printed.out
    assert "±" not in printed.out
    assert "unfinished" in printed.err


def test_different_runs_never_share_a_cell(cli):
    log("s/a", [(1, 1, 0.5)])
    log("s/b", [(1, 1, 0.7)] * 2, trial=1)
    found = means(cli("report", "s", "s/a", "format=csv"))
    assert sorted(mean for (_, _, target), mean in found.items() if target == "-90%") == [50, 70]
    assert any("steps=2" in row for _, row, _ in found)


def test_a_restart_counts_only_its_finished_attempt(cli):
    log("s/a", [(1, 1, 0.9)], done=False, steps=3)
    log("s/a", [(0.5, 1, 0.2)] * 3)
    log("s/a", [(1, 1, 0.8)], steps=3)
    assert means(cli("report", "s", "format=csv"))["training_domain", "ERM", "-90%"] == 20


def test_a_rule_that_the_records_lack_says_what_to_run(cli):
    assert run_here(targets=["d"]) == 2
    with pytest.raises(UserError, match=r"selections=\[leave_one_domain_out\]"):
        cli("report", "out", "selection=leave_one_domain_out")
    before = means(cli("report", "out", "format=csv"))
    assert run_here(targets=["d"], selections=["leave_one_domain_out", "training_domain"]) == 8
    after = means(cli("report", "out", "format=csv"))
    assert before.items() < after.items()
    assert run_here(targets=["d"]) == 0


def test_a_damaged_record_is_named_and_the_rest_report(cli):
    run_here(targets=["d"])
    path = sorted(Path("out").rglob("record.json"))[0]
    path.write_bytes(path.read_bytes()[:100])
    printed = cli("report", "out", "format=csv")
    assert str(path) in printed.err
    cell = cells(printed.out)["training_domain", "ERM", "d"]
    assert (cell["trials"], cell["marks"]) == ("1", "missing")
    assert run_here(targets=["d"]) == 1


def test_a_selected_model_with_no_target_score_is_marked(cli):
    run_here(targets=["d"])
    path = next(Path("out").rglob("record.json"))
    record = json.loads(path.read_text())
    record["curves"]["test/d"] = [None] * len(record["steps"])
    path.write_text(json.dumps(record | {"outcome": "diverged"}))
    cell = cells(cli("report", "out", "format=csv").out)["training_domain", "ERM", "d"]
    assert (cell["trials"], cell["marks"]) == ("1", "diverged")
    assert float(cell["mean"]) > 0


def test_a_record_from_a_later_release_is_never_overwritten():
    run_here(targets=["d"], trials=1)
    path = next(Path("out").rglob("record.json"))
    path.write_text('{"format": 99}')
    with pytest.raises(UserError, match="upgrade"):
        run_here(targets=["d"], trials=1)


@pytest.mark.parametrize(
    "rule", ["training_domain", "leave_one_domain_out", "oracle", "oracle_best"]
)
def test_a_winners_command_replays_its_score(cli, rule):
    variant = {"name": "irm", "label": "Mine", "anneal_steps": 2}
    run_here(
        targets=["b"],
        trials=1,
        draws=3,
        selections=[rule],
        algorithms=[variant],
        dataset__noise=0.7,
    )
    winner = json.loads(cli("report", "out", "format=json").out)["cells"][0]["winners"][0]
    printed = cli(*shlex.split(winner["command"])[1:]).out
    assert f"{winner['score']:.1f}, at step {winner['step']}" in printed
    again = json.loads(cli("evaluate", "outputs", "format=json").out)
    assert (again["score"], again["step"]) == (winner["score"], winner["step"])


def test_expected_score_by_draws_is_the_mean_over_subsets(cli):
    draws = np.random.RandomState(1).rand(5, 2)
    for draw, (validation, test) in enumerate(draws):
        log(f"s/{draw}", [(validation, 1, test)], draw=draw)
    row = json.loads(cli("report", "s", "budget=true", "format=json").out)["tables"][0]["rows"][0]
    expected = [
        np.mean([max(map(tuple, some))[1] for some in combinations(draws, k)]) for k in (1, 2, 3, 5)
    ]
    assert row[3:] == [f"{100 * score:.1f}§" for score in expected]


def test_published_figures_stand_beside_ours_with_the_departures(cli):
    run_here(datasets=["colored_mnist_mini"], targets=["-90%"], trials=1, steps=1)
    assert "no published figure" in cli("report", "out", "published=true").err
    log("s/a", [(1, 1, 0.125)])
    printed = cli("report", "s", "published=true").out
    assert re.search(r"ERM +-90% +12\.5 +10\.0 ± 0\.1 +\+2\.5", printed)
    assert "Departure: 1 trial of 1 draw." in printed
    lecture = cli("report", "published").out
    assert re.search(r"CORAL +51\.5 ± 0\.1 +98\.0 ± 0\.1 +78\.8 ± 0\.6 .* 67\.5\n", lecture)
    assert "not measured" in lecture


def test_tuning_once_repeats_only_the_winner(cli):
    keys = ["datasets=blobs", "algorithms=erm", "targets=d", "draws=4", f"plugins={PLUGINS}"]
    printed = cli("sweep", "demo", *keys, "steps=9", "tune_once=true", "workers=1", "format=json")
    cell = json.loads(printed.out)["cells"][0]
    assert (cell["algorithm"], cell["trials"], cell["marks"]) == ("ERM (tuned once)", 3, "")
    assert len({json.dumps(winner["hyperparameters"]) for winner in cell["winners"]}) == 1
    assert len(list(Path("outputs").rglob("record.json"))) == 4 + 2
    assert re.search(r"done +6", cli("status", "outputs").out)


NASTY = "=A1|<script>x</script> $5_{%}\\input ~#& λé"


def test_a_users_text_stays_text(cli):
    run_here(targets=["d"], draws=2, algorithms=[{"name": "erm", "label": NASTY}])
    assert ("training_domain", f"'{NASTY}", "d") in cells(cli("report", "out", "format=csv").out)
    assert r"=A1\|\<script\>" in cli("report", "out", "format=markdown").out
    page = cli("report", "out", "format=html").out
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert page.count("data:image/png") == 5
    assert "http" not in re.sub(r"base64,[^\"]*|http-equiv", "", page)
    assert r"\$5\_\{\%\}\textbackslash{}input" in cli("report", "out", "format=latex").out


def test_a_method_with_no_domains_to_compare_says_so(cli):
    comparing = ["groupdro", "mixup", "coral", "dann", "vrex"]
    run_here(algorithms=["erm", "rsc", *comparing], pairs=["a>b"], trials=1, steps=1)
    found = cells(cli("report", "out", "format=csv").out)
    assert {row.lower() for (_, row, _), cell in found.items() if cell["cautions"]} == set(
        comparing
    )
    printed = " ".join(cli("report", "out").out.split())
    assert "GroupDRO, Mixup, CORAL, DANN, VREx on Blobs: with one source" in printed
    keys = ["train", "dataset=two_moons", "algorithm=coral", "steps=1"]
    assert "in effect ERM" in cli(*keys, "setting=generalization").out
    assert "in effect ERM" not in cli(*keys).out
    wrapped = cli(*keys, "setting=generalization", "algorithm=swad", "algorithm.base=coral").out
    assert "no domains to compare." in wrapped


def test_a_caption_says_that_a_backbone_was_not_pretrained(cli, tmp_path):
    given = {"dataset__path": str(write_image_tree(tmp_path / "t", "ab")), "dataset__size": 32}
    given |= {"model": "resnet18", "model__pretrained": False, "targets": ["b"], "batch_size": 2}
    run_here(datasets=["folder"], steps=1, trials=1, **given)
    assert "resnet18 (not pretrained)" in cli("report", "out").out
