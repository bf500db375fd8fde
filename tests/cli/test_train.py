"""`dabench train` as a Hydra application."""

import json
from pathlib import Path

import yaml
from helpers.paths import PLUGINS
from helpers.plugins import weighted, write_plugin
from helpers.runs import records
from hypothesis import given
from hypothesis import strategies as st

from dabench.cli.hydra_app import for_hydra


def test_cfg_job_prints_what_will_run(cli):
    shown = yaml.safe_load(cli("train", "dataset=pacs", "--cfg", "job").out)
    assert (shown["lr"], shown["steps"], shown["target"]) == (5e-5, 5001, "sketch")
    keys = ["train", "dataset=two_moons", "algorithm=dann", "draw=2", "steps=2", "output_dir=out"]
    shown = yaml.safe_load(cli(*keys, "--cfg", "job", "--resolve").out)
    assert not Path("out").exists()
    cli(*keys)
    (record,) = records("out").values()
    assert (shown["seed"], shown["lr"]) == (record["seed"], record["drawn"]["lr"])
    own = yaml.safe_load(cli(*keys, "-c", "job", "-p", "algorithm").out)
    assert own["penalty_weight"] == record["drawn"]["algorithm.penalty_weight"]


def test_what_an_experiment_file_sets_is_the_users_even_if_it_is_a_default(cli):
    experiment = """
    # @package _global_
    defaults:
      - override /algorithm: mmd
      - override /dataset: two_moons
    algorithm: {kernel: fixed, penalty_weight: 1.0}
    steps: 2
    eval_every: ${steps}
    weight_decay: ${algorithm.penalty_weight}
    """
    write_plugin({"experiment/fixed.yaml": experiment.lstrip("\n")}, "configs")
    keys = ["train", "--config-dir", "configs", "+experiment=fixed", "draw=1", "output_dir=out"]
    assert yaml.safe_load(cli(*keys, "--cfg", "job").out)["algorithm"]["kernel"] == "fixed"
    cli(*keys)
    recipe = next(iter(records("out").values()))["recipe"]
    assert [recipe["values"][k] for k in ("algorithm.kernel", "eval_every", "weight_decay")] == [
        "fixed",
        2,
        1,
    ]
    assert list(recipe["search"]) == ["lr"]


def test_a_plugins_own_values_are_not_taken_for_the_users(cli):
    weighted(entry="defaults: [coral, _self_]\npenalty_weight: 3.0")
    shown = cli("train", "--config-dir", "mine", "algorithm=mine", "--cfg", "job").out
    assert "algorithm.penalty_weight" in yaml.safe_load(shown)["search"]


def test_help_explains_the_keys(cli):
    assert "SGD's momentum" in cli("train", "--help").out


def test_the_kept_weights_follow_the_rule_and_name_it(cli):
    keys = [
        "train",
        "dataset=two_moons",
        "dataset.degrees=70",
        "steps=60",
        "eval_every=3",
        "lr=0.05",
    ]
    steps = []
    for rule in ("training_domain", "oracle", "last", "oracle_best", "training_domain"):
        printed = cli(*keys, f"selection={rule}")
        kept = json.loads(cli("evaluate", "outputs", "format=json").out)
        assert f"{kept['score']:.1f}, at step {kept['step']}\n" in printed.out
        assert kept["selection"] == rule
        assert ("step " in printed.err) == (rule != "last")  # The oracle's weights serve it too.
        steps.append(kept["step"])
    assert steps[0] == steps[-1] != steps[1]


@given(
    st.text(
        st.characters(codec="utf-8", exclude_categories=["Cc"], exclude_characters="\\'\"$"),
        min_size=1,
    )
)
def test_any_path_passes_through_hydras_grammar(text):
    from hydra.core.override_parser.overrides_parser import OverridesParser

    assert OverridesParser.create().parse_override(f"k={for_hydra(text)}").value() == text


def test_train_is_a_hydra_application(cli, tmp_path):
    assert "MNISTCNN" in cli("train", "dataset=CMNIST", "--cfg", "job").out
    (tmp_path / "mine/experiment").mkdir(parents=True)
    (tmp_path / "mine/experiment/quick.yaml").write_text(
        "# @package _global_\nsteps: 3\nmodel: {depth: 1}"
    )
    common = ["--config-dir", "mine", f"plugins={PLUGINS}", "dataset=blobs", "output_dir=josé 1,2"]
    printed = cli(
        "train", "-m", "algorithm=ERM,irm", "target=A,b", "+experiment=quick", *common
    ).out
    records = [path.read_text() for path in (tmp_path / "josé 1,2").rglob("record.json")]
    assert printed.count("Test accuracy") == len(records) == 4
    assert all('"steps":3' in record and '"model.depth":1' in record for record in records)
