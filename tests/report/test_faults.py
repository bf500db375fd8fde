"""Ways in which a table could mislead."""

import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from helpers.domainbed import log
from helpers.paths import PLUGINS
from helpers.plugins import ENTRY, WEIGHTED, weighted, write_plugin
from helpers.runs import run_here

from dabench.errors import UserError

MOONS = {"datasets": ["two_moons"], "steps": 4, "dataset__examples": 100, "trials": 1}
TEXT_FORMATS = ("terminal", "markdown", "latex", "html")


def table(cli, *keys, folder="out"):
    """By dataset, row and target."""
    rows = csv.DictReader(io.StringIO(cli("report", folder, "format=csv", *keys).out))
    return {(row["dataset"], row["algorithm"], row["target"]): row for row in rows}


def places(cli, *keys, **given):
    return {(dataset, row) for dataset, row, _ in table(cli, *keys, **given)}


def text(cli, *keys, folder="out"):
    return " ".join(cli("report", folder, *keys).out.split())


def write_features(folder, seed=0, names="ab"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    random = np.random.RandomState(seed)
    for name in names:
        np.savez(Path(folder, f"{name}.npz"), x=random.randn(40, 3), y=np.arange(40) % 2)
    return {"datasets": ["features"], "dataset__path": folder, "steps": 2, "trials": 1}


@pytest.mark.parametrize(
    ("first", "second", "labels"),
    [
        ({"dataset__degrees": 80}, {"dataset__degrees": 0}, ["degrees=80", "degrees=0"]),
        ({"transductive": True}, {}, ["transductive=true", "transductive=false"]),
        ({"label_shift": 2}, {"label_shift": 3}, ["label_shift=2", "label_shift=3"]),
    ],
)
def test_other_values_of_the_data_are_another_column(cli, first, second, labels):
    run_here(**MOONS | first)
    run_here(**MOONS | second, algorithms=["coral"])
    found = table(cli, "baseline=erm")
    rows = {dataset: row for dataset, row, _ in found}
    assert list(rows) == [f"TwoMoons ({label})" for label in labels]
    assert len(set(rows.values())) == 2
    assert not any(cell["difference"] for cell in found.values())


def test_a_grid_over_the_data_gives_columns_and_one_row(cli):
    run_here(**MOONS, grid={"dataset.degrees": [0, 80]})
    assert len({row for _, row in places(cli)}) == 1
    assert len({dataset for dataset, _ in places(cli)}) == 2


def test_other_contents_are_another_column_and_a_copy_is_not(cli):
    run_here(**write_features("one/feats"))
    run_here(**write_features("copy/feats"), algorithms=["mixup"])
    assert places(cli) == {("feats", "ERM"), ("feats", "Mixup")}
    run_here(**write_features("two/feats", seed=1), algorithms=["coral"])
    assert {("one/feats", "Mixup"), ("two/feats", "CORAL")} < places(cli)
    run_here(**write_features("two/feats", seed=2), algorithms=["mmd"])
    columns = {row: dataset for dataset, row in places(cli)}
    assert len({columns[row] for row in ("ERM", "CORAL", "MMD")}) == 3


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"steps": 3}, "CORAL: 3 steps"),
        ({"precision": "bf16"}, "CORAL: bf16"),
        ({"model__width": 8}, "CORAL: model.width=8"),
        ({"model": "linear"}, "CORAL: linear"),
        ({"lr": 0.5}, "CORAL: lr=0.5"),
        ({"optimizer": "sgd"}, "CORAL: optimizer=sgd"),
        ({"eval_every": 1}, "CORAL: eval_every=1"),
        ({"clip": 2}, "CORAL: clip=2"),
        ({"trial": 4}, "CORAL: 1 trial (number 4)"),
        ({"algorithm__penalty_weight": 7}, "CORAL: algorithm.penalty_weight=7"),
    ],
)
def test_the_caption_says_how_rows_differ(cli, given, words):
    usual = {"targets": ["d"], "trials": 1, "steps": 2}
    run_here(**usual)
    run_here(**usual | given, algorithms=["coral"])
    assert words in text(cli)
    assert words.partition(": ")[2] in table(cli)["Blobs", "CORAL", "d"]["description"]


def test_the_caption_names_a_models_name(cli):
    code = "from torch import nn\ndef net(shape, name):\n    return nn.Flatten()"
    files = {"nets.py": code, "model/net.yaml": "_target_: nets.net\nname: small"}
    usual = {
        "plugins": [str(PLUGINS), write_plugin(files)],
        "model": "net",
        "steps": 1,
        "trials": 1,
    }
    run_here(**usual)
    run_here(**usual, algorithms=["coral"], model__name="big")
    assert "model.name=small; CORAL: model.name=big" in text(cli)


def test_the_caption_says_what_a_row_lacks(cli):
    usual = {"targets": ["d"], "trials": 1, "steps": 2}
    run_here(**usual, algorithms=["erm", "irm"], precision="bf16")
    run_here(**usual, algorithms=["coral"], model="linear")
    assert "CORAL: linear, not bf16" in text(cli)


def test_logs_with_another_backbone_or_holdout_say_so(cli):
    log("s/a", [(1, 1, 0.5)], resnet18=False)
    log("s/b", [(1, 1, 0.6)], algorithm="IRM", resnet18=True)
    assert "IRM: resnet18=true" in text(cli, folder="s")
    log("s/c", [(1, 1, 0.7)], algorithm="CORAL", holdout_fraction=0.5)
    columns = {row: dataset for dataset, row in places(cli, folder="s")}
    assert columns["CORAL"].endswith("(holdout_fraction=0.5)")
    assert columns["ERM"].endswith("(holdout_fraction=0.2)")


NAN_FROM_STEP_5 = WEIGHTED.replace(
    "        return self.weight",
    "        self.calls = getattr(self, 'calls', 0) + 1\n"
    "        return (float('nan') if self.calls > 5 else 1) * self.weight",
)


def test_a_winner_that_diverged_is_marked_in_every_format(cli):
    plugins = [str(PLUGINS), weighted(NAN_FROM_STEP_5)]
    run_here(algorithms=["erm", "mine"], plugins=plugins, targets=["d"])
    found = table(cli)
    for target in ("d", "Avg"):
        cell = found["Blobs", "mine", target]
        assert "diverged" in cell["marks"]
        assert (cell["runs"], cell["diverged_runs"]) == ("2", "2")
    assert (found["Blobs", "ERM", "d"]["marks"], found["Blobs", "ERM", "d"]["runs"]) == ("", "2")
    lines = cli("report", "out", "winners=true", "budget=true").out.splitlines()
    assert ["‡" in line for line in lines if line.startswith("mine  ")] == [True] * 4
    for form in TEXT_FORMATS:
        printed = text(cli, f"format={form}", "tables=summary")
        assert "mine on Blobs: 2 of 2 runs diverged" in printed
        assert re.search(r"\d(‡|\$\^\\ddagger)", printed)


def test_a_folder_remembers_failed_runs_until_it_forgets_their_row(cli):
    code = WEIGHTED.replace("        self.weight = weight", "        self.weight = weight / 0")
    plugins = [str(PLUGINS), weighted(code)]
    with pytest.raises(UserError, match=r"mine\.py, line 7"):
        run_here(algorithms=["mine"], plugins=plugins, targets=["d"], steps=2)
    run_here(targets=["d"], steps=2)
    assert table(cli)["Blobs", "mine", "d"]["marks"] == "missing"
    assert re.search(r"done +2\nrunning +0\nfailed +1\nmissing +1", cli("status", "out").out)
    assert cli("forget", "out", "mine").out == "forgot mine on Blobs, and kept 0 runs\n"
    assert places(cli) == {("Blobs", "ERM")}
    assert re.search(r"failed +0\n", cli("status", "out").out)


def test_forgetting_deletes_nothing_and_a_launch_undoes_it(cli):
    given = {"algorithms": ["erm", "irm"], "targets": ["d"], "steps": 2}
    run_here(**given)
    before = table(cli)
    cli("forget", "out", "algorithms=IRM")
    assert places(cli) == {("Blobs", "ERM")}
    assert "forgotten" in cli("report", "out").err
    with pytest.raises(UserError, match="usage"):
        cli("forget", "out")
    assert run_here(**given) == 0
    assert table(cli) == before
    cli("forget", "out", "irm")
    keys = ["dataset=blobs", "algorithm=irm", "steps=2", "output_dir=out", f"plugins={PLUGINS}"]
    cli("train", *keys)
    assert ("Blobs", "IRM") in places(cli)


def test_pairs_have_their_own_table_and_average(cli):
    run_here(steps=2)
    before = table(cli)
    run_here(steps=2, sources=["a"], targets=["c", "d"], trials=1)
    run_here(steps=2, sources=["a", "b"], targets=["d"], trials=1)
    after = table(cli)
    assert before.items() < after.items()
    pairs = [after["Blobs (pairs)", "ERM", target] for target in ("a→c", "a→d", "Avg")]
    assert [cell["marks"] for cell in pairs] == ["", "", "partial"]
    assert float(pairs[2]["mean"]) == pytest.approx(np.mean([float(c["mean"]) for c in pairs[:2]]))
    assert ("Blobs (2 sources)", "ERM", "a+b→d") in after
    assert "Average" not in text(cli)


def test_an_average_over_some_pairs_is_marked(cli):
    given = write_features("feats", names="abc")
    run_here(**given, pairs=["a>b", "b>c", "c>a"])
    assert table(cli)["feats", "ERM", "Avg"]["marks"] == "partial"
    run_here(**given, pairs=["all"])
    assert table(cli)["feats", "ERM", "Avg"]["marks"] == ""


def test_every_format_carries_the_caveats(cli):
    run_here(**MOONS, transductive=True, label_shift=2)
    path = next(Path("out").rglob("record.json"))
    record = json.loads(path.read_text())
    record["data"]["caveat"] = "it has 7 images"
    path.write_text(json.dumps(record))
    for form in (*TEXT_FORMATS, "csv", "json"):
        printed = text(cli, f"format={form}")
        assert all(w in printed for w in ("transductive, label shift 2", "it has 7 images")), form


@pytest.mark.parametrize("search", ["", "search: {weight: '10^U(-1, 1)'}\n"])
@pytest.mark.parametrize("folder", ["out", "other"])
def test_an_edited_default_is_another_row_on_every_dataset(cli, search, folder):
    given = {"algorithms": ["mine"], "steps": 2, "trials": 1, "draws": 2}
    given |= {"plugins": [str(PLUGINS), "mine"], "setting": "generalization"}
    weighted(entry=ENTRY + search)
    run_here(**given, datasets=["blobs", "two_moons"][: 1 + (folder == "out")])
    weighted(entry=ENTRY.replace("1.0", "2.0") + search)
    run_here(**given, datasets=["two_moons"], output_dir=folder)
    found = places(cli, f"plugins=[{PLUGINS},mine]", folder=".")
    rows = {row for _, row in found}
    assert rows == {"mine (weight=1)", "mine (weight=2)"}
    assert ("Blobs", "mine (weight=1)") in found


def test_a_default_that_depends_on_the_dataset_splits_no_row(cli):
    given = {"steps": 2, "trials": 1, "setting": "generalization"}
    run_here(**given, datasets=["blobs", "two_moons"])
    run_here(**given, batch_size=3)
    assert places(cli) == {("Blobs", "ERM"), ("TwoMoons", "ERM"), ("Blobs", "ERM (batch_size=3)")}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (["baseline=nope"], "baseline row 'nope'"),
        (["format=csv", "winners=true"], "CSV cannot hold"),
        (["format=domainbed"], "dabench report"),
        (["baseline=erm", "grid={lr:[0.1,0.2]}"], "could be any of"),
    ],
)
def test_a_report_that_cannot_print_is_refused_before_training(cli, keys, cause):
    with pytest.raises(UserError, match=cause):
        cli("sweep", "datasets=two_moons", "algorithms=erm", "output_dir=out", *keys)
    assert not Path("out").exists()


def test_a_remembered_key_breaks_no_report(cli):
    run_here(**MOONS, algorithms=["erm", "coral"], baseline="erm", winners=True, budget=True)
    assert len(places(cli)) == 2
    assert "left out the sweep's baseline" in cli("report", "out", "algorithms=coral").err
    run_here(**MOONS, format="csv")
    assert "winners" in text(cli, "winners=true")
    assert "compared with" not in text(cli, "format=terminal")


def test_a_domain_named_avg_can_be_plotted(cli):
    run_here(**write_features("feats", names=["Avg", "b", "c"]), draws=2)
    assert "selected by" in cli("plot", "curves", "out", "target=Avg").err
    cli("plot", "hyperparameters", "out")
    assert Path("hyperparameters.png").exists()


def test_a_domain_named_avg_keeps_its_score(cli):
    run_here(**write_features("feats", names=["Avg", "b", "c"]))
    found = {target: float(cell["mean"]) for (_, _, target), cell in table(cli).items()}
    assert list(found) == ["Avg (domain)", "b", "c", "Avg"]
    assert found.pop("Avg") == pytest.approx(np.mean(list(found.values())))


TWO = {"datasets": ["blobs", "two_moons"], "setting": "generalization", "steps": 2, "trials": 1}


def rows_on_both(cli, *keys):
    found = places(cli, *keys)
    return {row for _, row in found if {("Blobs", row), ("TwoMoons", row)} <= found}


@pytest.mark.parametrize(
    "variant", [{"draws": 2, "weight_decay": 0.1}, {"model": "linear"}, {"model__width": 7}]
)
def test_a_variant_is_one_row_on_all_datasets(cli, variant):
    run_here(**TWO)
    run_here(**TWO | variant)
    assert len(rows_on_both(cli)) == 2


def test_a_stray_pair_leaves_the_summary_alone(cli):
    run_here(**TWO)
    before = cli("report", "out", "tables=summary").out
    run_here(**TWO | {"datasets": ["blobs"]}, pairs=["a>d"])
    assert cli("report", "out", "tables=summary").out.startswith(before)
    assert places(cli, "datasets=['Blobs (pairs)']") == {("Blobs (pairs)", "ERM")}
    cli("forget", "out", "datasets=['Blobs (pairs)']")
    run_here(**TWO)
    assert cli("report", "out", "tables=summary").out == before
    assert re.search(r"done +5\nrunning +0\nfailed +0\nmissing +0", cli("status", "out").out)


@pytest.mark.parametrize("line", ["run: {lr: 0.%d}", "search: {weight: 'U(1, 1%d)'}"])
def test_an_edit_between_two_datasets_shares_no_row(cli, line):
    for number, dataset in enumerate(TWO["datasets"], 1):
        plugins = [str(PLUGINS), weighted(entry=ENTRY + line % number)]
        run_here(**TWO | {"datasets": [dataset]}, algorithms=["mine"], plugins=plugins, draws=2)
    assert not rows_on_both(cli, f"plugins=[{PLUGINS},mine]")


def test_two_methods_of_one_label_share_no_row(cli):
    for name, dataset in zip(("coral", "mixup"), TWO["datasets"], strict=True):
        run_here(**TWO | {"datasets": [dataset]}, algorithms=[{"name": name, "label": "Ours"}])
    assert {row for _, row in places(cli)} == {"Ours (algorithm=coral)", "Ours (algorithm=mixup)"}


def test_a_domain_scored_beside_the_target_keeps_its_own_column(cli):
    entry = "defaults: [blobs, _self_]\nlabel: Blobs\nbeside: [c]"
    plugins = [str(PLUGINS), write_plugin({"dataset/mine.yaml": entry})]
    run_here(datasets=["mine"], plugins=plugins, steps=2, trials=1)
    found = {target: float(cell["mean"]) for (_, _, target), cell in table(cli).items()}
    assert found["Avg"] == pytest.approx(np.mean([found[target] for target in "abcd"]))
    assert {"c (beside a)", "c (beside d)"} < found.keys()
