"""`dataset=table` with a column of SMILES."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import molecules
from helpers.runs import job_for, sweep_of, training
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import dabench
from dabench.acquisition.molecule_tables import MoleculeTable
from dabench.acquisition.scaffolds import scaffold_split
from dabench.acquisition.smiles import BadSmiles, Parser
from dabench.errors import UserError

Murcko = pytest.importorskip("rdkit.Chem.Scaffolds.MurckoScaffold")
OFFICIAL = json.loads((Path(__file__).parents[1] / "fixtures" / "molecules.json").read_text())
TABLE = ["dataset=table", "dataset.path=t.csv", "dataset.smiles_column=smiles"]
SMALL = ["model.width=16", "model.depth=2", "model.dropout=0", "lr=0.02", "output_dir=run"]
KEYS = {"dataset": "table", "dataset__path": "t.csv", "dataset__smiles_column": "smiles"}


@pytest.fixture
def table():
    return molecules.generated(200)[0]


def read(table, **arguments):
    table.to_csv("t.csv", index=False)
    return MoleculeTable(Path("t.csv"), smiles_column="smiles", **arguments)


def scaffolds_of(table):
    return table["smiles"].map(Murcko.MurckoScaffoldSmiles)


def test_no_split_crosses_a_scaffold_whatever_the_order_of_the_rows(table):
    table["split"] = read(table).splits
    assert table.groupby(scaffolds_of(table))["split"].nunique().max() == 1
    assert table["split"].value_counts().to_dict() == {"train": 160, "val": 20, "test": 20}
    by_label = table.sort_values("chlorine")
    assert read(by_label).splits.tolist() == by_label["split"].tolist()


def test_the_moleculenet_split_is_deepchems(table):
    splits = read(table, moleculenet_split=True).splits
    for part, rows in OFFICIAL["moleculenet_split"].items():
        assert np.flatnonzero(splits == part).tolist() == rows


@given(st.lists(st.integers(-20, 20), min_size=1), st.booleans())
def test_a_scaffold_split_keeps_its_limits(scaffolds, by_position):
    splits = scaffold_split(np.array(scaffolds), by_position)
    assert len(set(zip(scaffolds, splits, strict=True))) == len(set(scaffolds))
    assert np.mean(splits == "train") <= 0.8 and np.mean(splits == "test") >= 0.0999


def test_it_learns_and_predicts_without_its_table(cli, table):
    is_test = read(table).splits == "test"
    cli("train", *TABLE, *SMALL, "steps=8", "eval_every=8")  # Too few to be perfect.
    cli("plot", "features", "run", "output=features.png")
    score = dabench.load_results("run").cells["mean"].iloc[0]
    cli("evaluate", "run", "predictions=scored.csv")
    with pytest.raises(UserError, match="holds neither images nor points"):
        cli("plot", "gallery", *TABLE)
    table[is_test].rename(columns={"smiles": "structure"}).to_csv("new.csv")
    Path("t.csv").unlink()
    cli("predict", "run", "new.csv", "output=p.csv", "dataset.smiles_column=structure")
    p = pd.read_csv("p.csv", index_col="example")
    assert list(p) == ["prediction", "p_chlorine", "p_nitrogen"]
    truth = table.set_index("mol_id").loc[p.index]
    known = [truth[name].dropna().astype(int) for name in ("chlorine", "nitrogen")]
    outside = np.mean([roc_auc_score(y, p.loc[y.index, f"p_{y.name}"]) for y in known])
    assert score == pytest.approx(100 * outside, abs=0.05) and score > 70
    assert p["prediction"].str.contains("nitrogen", na=False).equals(p["p_nitrogen"] > 0.5)
    scored = pd.read_csv("scored.csv", index_col="example").loc[p.index]
    pd.testing.assert_frame_equal(scored[list(p)], p, atol=1e-5)
    assert scored["label_nitrogen"].equals(truth["nitrogen"].astype(float))

    model = dabench.load_model("run")
    assert model.classes == ["chlorine", "nitrogen"]
    assert model(truth).sigmoid().detach().numpy() == pytest.approx(p.iloc[:, 1:], abs=1e-5)
    with pytest.raises(UserError, match="'C1' in input 2: it is not SMILES"):
        model(["C", "C1"])
    with pytest.raises(UserError, match="vary in shape"):
        cli("export", "run", "output=model")

    Path("bad.csv").write_text("smiles\nCC\nC(\nCCO\n")
    with pytest.raises(UserError, match=r"'C\(' in bad.csv, data row 2"):
        cli("predict", "run", "bad.csv", "output=q.csv")
    assert pd.read_csv("q.partial.csv")["example"].tolist() == [1, 3]
    assert not Path("q.csv").exists()


@pytest.mark.parametrize(
    ("text", "why"),
    [
        *((text, "it is not SMILES") for text in ("C1CC", "C CO", "CCé", "C\nO")),
        ("C(C)(C)(C)(C)C", "Explicit valence"),
        (" ", "it is missing"),
        ("C" * 1001, "over 1,000 atoms"),
    ],
    ids=lambda text: text[:8],
)
def test_bad_smiles_say_why(text, why):
    with pytest.raises(BadSmiles, match=why):
        Parser().graph(text)


def test_bad_rows_are_counted_in_the_notes_and_under_the_score(cli, table):
    table.loc[[2, 7], "smiles"] = "C1CC", None
    table.loc[3, ["chlorine", "nitrogen"]] = None
    found = read(table)
    assert sorted(np.concatenate(list(found.domains.values()))) == sorted({*range(200)} - {2, 3, 7})
    checked = cli("data", "check", "table", "t.csv", TABLE[-1]).out
    assert "'C1CC' in t.csv, data row 3" in checked and "no label: 1 molecule" in checked
    assert "2 of 200 rows are left out" in cli("train", *TABLE, *SMALL, "steps=1").out


@pytest.mark.parametrize("columns", [["mass"], ["mass", "charge"]])
def test_measurements_are_predicted_in_their_own_units(table, columns):
    noise = np.random.default_rng(0).normal(size=len(table))
    table["mass"] = 5000 + 300 * table["chlorine"].astype(float) + noise
    table["charge"] = 0.01 * table["nitrogen"].astype(float) + 1e-5 * noise
    read(table)
    keys = dict(word.split("=") for word in (*TABLE, *SMALL))
    run = dabench.train(**keys, **{"dataset.target_column": columns}, steps=50, eval_every=50)
    predicted = dabench.load_model(run.folder)(table["smiles"]).detach().numpy()
    errors = (table[columns] - predicted).abs().mean()
    assert (errors < 0.4 * table[columns].std()).all()


def test_classes_and_domains_of_ones_own(cli, table):
    table["lab"] = np.resize(["a", "b", "c"], len(table))
    table["kind"] = table["chlorine"].map({0: "plain", 1: "halide"})
    table.loc[table["lab"] == "c", ["chlorine", "nitrogen"]] = None
    read(table)
    keys = KEYS | {"dataset__domain_column": "lab"}
    data = training(job_for("irm", **keys, dataset__target_column="kind", target="a")).data
    assert data.dataset.task.classes == ["halide", "plain"]
    for name, parts in data.sources.items():
        own = scaffolds_of(table)[table["lab"] == name].to_numpy()
        assert not set(own[parts["train"].rows]) & set(own[parts["val"].rows])
    adapt = ["dataset.domain_column=lab", "setting=adaptation", "algorithm=coral", "steps=2"]
    cli("train", *TABLE, *SMALL, *adapt)
    predictions = pd.read_csv(next(Path("run").rglob("predictions.csv")))
    assert predictions["example"].tolist() == table["mol_id"][table["lab"] == "c"].tolist()


def test_a_sweep_tests_on_the_rare_scaffolds_and_groups_by_scaffold(table):
    read(table)
    keys = {k: v for k, v in KEYS.items() if k != "dataset"}
    rows = sweep_of(datasets=["table"], algorithms=["erm", "groupdro"], **keys).plan.rows
    assert [row.columns for row in rows] == [[(("train",), "test")]] * 2
    assert [row.config.optimization.groups for row in rows] == [None, 4]


def test_given_splits_may_not_cross_a_scaffold(table):
    table["fold"] = np.resize(["train", "train", "valid", "test"], len(table))
    with pytest.raises(UserError, match="have one scaffold"):
        read(table, split_column="fold")
    found = read(table, split_column="fold", group_column="mol_id")
    assert found.domains["test"].tolist() == list(range(3, 200, 4))
    Path("folder").mkdir()
    for name, own in table.groupby(read(table).splits):
        own.to_csv(f"folder/{name}.csv", index=False)
    found = MoleculeTable(Path("folder"), smiles_column="smiles")
    assert list(map(len, found.domains.values())) == [180, 20]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"smiles": "aspirin"}, "most of column 'smiles' is not SMILES"),
        ({"smiles": "CCO"}, "1 scaffold are too few to split"),
        ({"chlorine": [0, 1, -1, 1] * 50}, "'chlorine' has -1. List a mark for a gap"),
        ({"chlorine": [0, 1] * 99 + [0, "yes"]}, "'yes' in column 'chlorine'"),
        ({"chlorine": 0.5, "nitrogen": "x"}, "say which columns"),
    ],
)
def test_a_table_that_cannot_be_right_is_refused(table, change, message):
    with pytest.raises(UserError, match=message):
        read(table.assign(**change))


def test_a_test_split_without_a_positive_is_refused(table):
    table.loc[read(table).splits == "test", ["chlorine", "nitrogen"]] = 0
    read(table)
    with pytest.raises(UserError, match="no label is 0 for one example and 1 for another"):
        training(job_for(**KEYS))


@pytest.mark.parametrize(
    ("algorithm", "message"),
    [("sd", "needs one class for each example"), ("mixup", "needs images"), ("fish", "one array")],
)
def test_a_method_that_does_not_fit_is_refused(table, algorithm, message):
    read(table)
    with pytest.raises(UserError, match=message):
        training(job_for(algorithm, **KEYS, model__width=4)).run()


def test_adaptation_to_the_test_scaffolds_is_refused_with_its_cause(table):
    read(table)
    with pytest.raises(UserError, match="setting=adaptation trains on the target's inputs; choose"):
        training(job_for(**KEYS, setting="adaptation"))
