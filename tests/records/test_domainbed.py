"""The shapes in which forks leave DomainBed's logs."""

import json
from pathlib import Path

import pytest
from helpers.commands import means
from helpers.domainbed import log


def fork(scores, steps_logged=(0, 5000), done=True, encoding="utf-8", without="", **args):
    usual = {"algorithm": "IRM", "dataset": "PACS", "test_envs": [0], "trial_seed": 0}
    record = {"args": usual | {"hparams_seed": 0} | args, "losses": [float("nan")]}
    record |= {f"env{e}_{part}_acc": v for e, v in scores.items() for part in ("in", "out")}
    record.pop(without, None)
    (folder := Path(f"s/{len(list(Path().glob('s/*')))}")).mkdir(parents=True)
    lines = [json.dumps(record | {"step": step}) + "\n" for step in steps_logged]
    (folder / "results.jsonl").write_text("".join(lines), encoding)
    if done:
        (folder / "done").touch()


def row(printed):
    found = means(printed).items()
    return {t: round(mean, 6) for (_, name, t), mean in found if name == "IRM" and t != "Avg"}


FOUR = {0: 0.7, 1: 0.5, 2: 0.6, 3: 0.9}


@pytest.mark.parametrize(
    ("scores", "form", "right"),
    [
        ({1: 0.4, 5: 0.99}, {"dataset": "RotatedMNIST", "test_envs": [1]}, {"75→15": 40}),
        (FOUR, {"source_envs": [3]}, {"S→A": 70}),
        (FOUR, {"done": False, "steps": 5001}, {"A": 70}),
        (FOUR, {"test_envs": [1, 2, 3]}, {"A→C": 50, "A→P": 60, "A→S": 90}),
        (FOUR, {"test_envs": "2,3"}, {"A+C→P": 60, "A+C→S": 90}),
        ({e: 100 * v for e, v in FOUR.items()}, {}, {"A": 70}),
        ({e: str(v) for e, v in FOUR.items()}, {"trial_seed": "0", "test_envs": 0}, {"A": 70}),
        (FOUR, {"steps_logged": (0, 2000, 0, 4000, 2000, 5000), "steps": 5001}, {"A": 70}),
        (FOUR, {"encoding": "utf-8-sig"}, {"A": 70}),
    ],
)
def test_forms_that_are_read(cli, scores, form, right):
    fork(scores, **form)
    assert row(cli("report", "s", "format=csv")) == right


@pytest.mark.parametrize(
    ("scores", "form", "cause"),
    [
        (FOUR, {"without": "env1_out_acc"}, "lacks env1_out_acc"),
        (FOUR | {1: 95}, {}, "some percentages"),
        (FOUR | {1: "high"}, {}, "not numbers"),
        (FOUR | {1: [0.5, 0.6]}, {}, "not numbers"),
        (FOUR, {"train_envs": [0, 1]}, "trains on and holds out"),
        (FOUR, {"steps_logged": (0, 2500, 2000, 2500, 5000), "steps": 5001}, "was resumed"),
    ],
)
def test_forms_that_are_left_out(cli, scores, form, cause):
    log("s/sound", [(1, 1, 0.5)])
    fork(scores, **form)
    printed = cli("report", "s", "format=csv")
    assert cause in printed.err
    assert not row(printed)


def test_one_row_from_several_devices_in_its_own_setting(cli):
    for env in FOUR:
        fork(FOUR, test_envs=[env], device=env, task="domain_adaptation")
    printed = cli("report", "s", "format=csv")
    assert row(printed) == {"A": 70, "C": 50, "P": 60, "S": 90}
    assert "generalization" not in printed.out


def test_the_oracle_gives_no_score_without_the_targets_validation(cli):
    log("s/sound", [(1, 1, 0.5)])
    fork(FOUR, without="env0_out_acc")
    printed = cli("report", "s", "format=csv", "selection=oracle")
    assert not row(printed)
    assert "oracle rules: it lacks env0_out_acc" in printed.err
    assert "diverged" not in printed.out.partition("\n")[2]


def test_a_log_whose_loss_was_nan_is_marked(cli):
    fork(FOUR)
    path = Path("s/0/results.jsonl")
    path.write_text(path.read_text().replace('"losses": [NaN]', '"loss": NaN'))
    assert "70.0‡" in cli("report", "s").out
