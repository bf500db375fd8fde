"""Sweep files and their plans."""

import pytest
from helpers.runs import LEADERBOARD, job_for, sweep_of

from dabench.errors import UserError
from dabench.records.identity import values_key
from dabench.sweep.planning import plan_sweep

CLEAN = "datasets: [office_home]\nalgorithms: [erm]\ntargets: [Real World]\nlr: 0.001\ntrials: 2\n"


def ids(sweep):
    return set(sweep.plan.jobs())


def planned(tmp_path, text, **command):
    (tmp_path / "mine.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return plan_sweep(str(tmp_path / "mine.yaml"), command)


@pytest.mark.parametrize(
    ("rules", "runs"),
    [(["training_domain", "oracle"], 240), (["leave_one_domain_out"], 600), (["last"], 12)],
)
def test_a_sweep_plans_only_what_its_rules_need(rules, runs):
    assert len(ids(sweep_of(datasets=["pacs"], trials=3, draws=20, selections=rules))) == runs


def test_the_leaderboard_is_the_published_protocol():
    plan = plan_sweep("leaderboard", {}).plan
    assert len(plan.jobs()) == 73_920
    assert [row.config.names["algorithm"] for row in plan.rows[:14]] == LEADERBOARD
    configs = {(row.config.data.label, row.config.algorithm.label): row.config for row in plan.rows}
    assert configs["PACS", "ERM"].drawn(0, 0) == {
        "lr": 5e-5,
        "batch_size": 32,
        "weight_decay": 0,
        "model.dropout": 0,
    }
    assert configs["DomainNet", "ERM"].search["batch_size"] == "floor(2^U(3, 5))"
    assert configs["PACS", "DANN"].search["algorithm.d_lr"] == "10^U(-5, -3.5)"
    assert configs["PACS", "ARM"].values["batch_size"] == 8
    assert "batch_size" not in configs["PACS", "ARM"].search
    assert "batch_size" in configs["CMNIST", "ARM"].search
    narrowed = plan_sweep("leaderboard", {"algorithms": ["ARM"], "datasets": ["vlcs"]})
    assert narrowed.plan.rows[0].config.values["algorithm.train_context"] is False


@pytest.mark.parametrize(
    "name", ["demo", "demo_adaptation", "digits", "wilds", "office_31", "office_home"]
)
def test_shipped_sweeps_plan(name):
    plan = plan_sweep(name, {}).plan
    columns = {"office_31": 6, "office_home": 12}.get(name)
    assert plan.jobs()
    assert columns in (None, len(plan.rows[0].columns))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace("0.001", "'0.001'"),
        CLEAN.replace("[office_home]", "OfficeHome").replace("[erm]", "ERM"),
        CLEAN.replace("Real World", "real_world").replace("algorithms: [erm]", "algorithm: erm"),
        CLEAN.replace("[Real World]", "r").replace("trials: 2", "trials: 2.0  # two"),
        "---\n" + CLEAN.replace("[erm]", "\n  - name: erm\n  - erm") + "wandb:\n  mode: off\n",
    ],
)
def test_a_sweep_file_as_people_type_it(tmp_path, text):
    assert ids(planned(tmp_path, text)) == ids(planned(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "trails: 3", "Did you mean 'trials'"),
        (CLEAN + "trials: 3", "duplicate key trials"),
        (CLEAN + "draws:", "draws has no value"),
        (CLEAN + "draws:\xa03\nsteps: 2", r"line 6.*draws:\\xa03"),
        (CLEAN + "draws: 0", r"draws must be in \(0"),
        (CLEAN + "steps: 1,000", "steps must be a whole number"),
        (CLEAN + "algorithm.penalty_weight: 3", "unknown key 'algorithm.penalty_weight'"),
        (CLEAN + "grid:\n\tlr: [1]", "line 7.*tabs"),
        (CLEAN + "draws: 1000000000", "limit"),
        (
            CLEAN
            + "grid:\n"
            + "".join(f"  {k}: {list(range(1, 99))}\n" for k in ("steps", "batch_size")),
            "limit",
        ),
        (CLEAN + "summary: " + "[" * 500 + "]" * 500, "limit"),
        (
            "a0: &a0 [1, 1]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "limit",
        ),
        (CLEAN + "#" * 200_000, "limit"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("- erm", "key: value"),
        ("", "at least one name under datasets"),
        (CLEAN.replace("Real World", "3"), "unknown target '3'"),
        (CLEAN.replace("[erm]", "[irm]") + "setting: adaptation", "irm cannot serve"),
        (CLEAN + "selections: [bnm]", "cannot serve setting=generalization"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_a_bad_sweep_file_names_its_fault(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        planned(tmp_path, text)


def test_variants_and_grids_get_their_own_rows():
    variant = {"name": "irm", "label": "Strong", "penalty_weight": 1e4}
    sweep = sweep_of(algorithms=["erm", variant, "vrex"], grid={"algorithm.anneal_steps": [1, 2]})
    configs = [row.config for row in sweep.plan.rows]
    assert [config.algorithm.label for config in configs] == [
        *("ERM", "Strong (anneal_steps=1)", "Strong (anneal_steps=2)"),
        *("VREx (anneal_steps=1)", "VREx (anneal_steps=2)"),
    ]
    assert configs[1].drawn(0, 5).keys() == {"lr", "batch_size"}


def test_adding_a_trial_a_draw_or_an_algorithm_keeps_the_old_jobs():
    assert ids(sweep_of(draws=2)) < ids(sweep_of(draws=3, trials=3, algorithms=["irm", "erm"]))


def test_identity_and_seed_ignore_how_a_run_is_carried_out():
    other = sweep_of(
        output_dir="x", data_dir="y", threads=3, launcher="slurm", selections=["oracle"]
    )
    assert ids(other) == ids(sweep_of())
    assert job_for(steps=5).id != job_for(steps=6).id
    assert job_for(steps=5).seed == job_for(steps=6).seed != job_for(trial=1).seed
    assert values_key(job_for(precision="bf16").config) != values_key(job_for().config)
