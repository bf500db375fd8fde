"""The published figures of adaptation, and what tables say when they are not comparable."""

import csv
import io
import json
import re
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from helpers.reviews import write_reviews
from helpers.runs import REGISTRY, job_for, run_here

from dabench.config.entry import DatasetEntry
from dabench.errors import UserError
from dabench.report import adaptation_figures
from dabench.report.departures import departures, reference
from dabench.report.groups import Group
from dabench.report.wording import gather

EVERY = [one for own in adaptation_figures.by_dataset().values() for one in own]
OFFICE = {"dataset": "office_31", "transductive": True}


def beside(algorithm, rule, target="A→W", sources=1, **given):
    """By publication, its figure and the words for how it differs."""
    group = Group.of(job_for(algorithm, **given).config, REGISTRY, sources)
    shipped = reference(group.config, REGISTRY)
    return {
        one.publication: (one.mean, *adaptation_figures.differences(one, group, rule, shipped))
        for one in adaptation_figures.figures_for(group, target)
    }


def test_every_figure_names_a_shipped_method_pair_and_rule():
    assert len({(f.publication, f.dataset, f.algorithm, f.target) for f in EVERY}) == len(EVERY)
    assert {one.algorithm for one in EVERY} <= {*REGISTRY.names("algorithm")}
    rules = {*REGISTRY.names("selection"), "unknown", "reverse validation"}
    assert {one.selection for one in EVERY} <= rules
    assert {one.selection for one in EVERY if one.publication == "tllib"} == {"oracle_best"}
    for name, own in adaptation_figures.by_dataset().items():
        labels = REGISTRY.entry(DatasetEntry, name).domains.values()
        assert {one.target for one in own} <= {"Avg", *map("→".join, permutations(labels, 2))}
        assert all(one.about["label"] in one.credit for one in own)


def test_each_published_average_is_that_of_its_pairs():
    rows = gather(EVERY, lambda one: (one.publication, one.dataset, one.algorithm))
    whole = [{one.target: float(one.mean) for one in row} for row in rows if len(row) > 1]
    assert len(whole) > 25
    for means in whole:
        average = means.pop("Avg")
        assert len(means) in (6, 12)
        assert np.mean([*means.values()]) == pytest.approx(average, abs=0.11)


@pytest.mark.parametrize(
    ("rule", "given", "words"),
    [
        ("oracle_best", {}, []),
        ("last", {}, ["rule"]),
        ("oracle_best", {"model__frozen": True}, ["backbone"]),
        ("oracle_best", {"model__pretrained": False}, ["backbone"]),
        ("oracle_best", {"model": "resnet18"}, ["backbone"]),
        ("oracle_best", {"transductive": False}, ["protocol"]),
        ("oracle_best", {"label_shift": 3}, ["data"]),
        ("oracle_best", {"algorithm__encoder_loss": "confusion"}, ["method"]),
        ("oracle_best", {"algorithm__penalty_weight": 0.5}, []),
        ("bnm", {"model__frozen": True, "transductive": False}, ["rule", "backbone", "protocol"]),
    ],
)
def test_all_that_differs_from_tllibs_dann_is_named(rule, given, words):
    assert beside("dann", rule, **OFFICE | given) == {"tllib": ("91.4", *words)}


def test_cycadas_small_generators_are_not_its_authors():
    cell, pair = ("cycada", "last", "MNIST→USPS"), {"dataset": "mnist_to_usps"}
    assert beside(*cell, **pair) == {"hoffman": ("95.6", "rule?", "method")}
    large = {"algorithm__width": 64, "algorithm__blocks": 9}
    assert beside(*cell, **pair, **large) == {"hoffman": ("95.6", "rule?")}


def test_a_cell_has_each_publications_figure_and_no_other_cells():
    cdan = {"tllib": ("93.8", "rule"), "long": ("94.1", "rule?", "method")}
    assert beside("cdan", "last", **OFFICE) == beside("cdann", "last", **OFFICE) == cdan
    assert beside("mmd", "oracle_best", **OFFICE) == {"tllib": ("84.2", "method")}
    assert beside("adda", "oracle_best", **OFFICE) == {"tllib": ("94.6",)}
    assert beside("adda", "oracle_best", "MNIST→USPS", dataset="mnist_to_usps") == {
        "tllib": ("94.5", "method"),
        "tzeng": ("89.4", "rule?", "data"),
    }
    assert beside("shot", "last", setting="source_free", **OFFICE) == {"liang": ("90.1",)}
    visda = {"dataset": "visda", "transductive": True}
    assert beside("mcc", "oracle_best", "S→R", **visda) == {"tllib": ("83.6", "backbone")}
    assert not beside("mcc", "oracle_best", "S→R", metric="accuracy", **visda)
    assert not beside("dann", "last", "Avg", sources=2, **OFFICE)
    assert not beside("dann", "last", setting="semi_supervised", **OFFICE)


def test_shots_lenet_is_its_papers_and_a_network_with_added_batch_norm_is_not():
    shot = beside("shot", "last", "MNIST→USPS", dataset="mnist_to_usps")
    assert shot == {"liang": ("97.9",)}
    pair = {"dataset": "mnist_to_mnist_m", "setting": "source_free"}
    erm = beside("erm", "last", "MNIST→MNIST-M", **pair)
    assert erm == {"ganin": ("52.25", "rule?", "backbone")}


def test_departures_in_adaptation_do_not_speak_of_the_leaderboard():
    group = Group.of(job_for("dann", clip=1.0, model__frozen=True, **OFFICE).config, REGISTRY, 1)
    group.draws = {0}
    text = "\n".join(departures(group, REGISTRY))
    assert "norm is 1.0; the shipped runs did not set it" in text
    assert "on frozen features is dabench's own" in text
    assert not re.search("Transductive|gradient penalty|learning rate", text)


def test_every_format_carries_the_rule_and_the_differences(cli):
    write_reviews(Path("data"))
    keys = {"datasets": ["amazon_reviews"], "algorithms": ["dann", "coral"], "pairs": ["B>K"]}
    run_here(**keys, trials=1, steps=2, data_dir="data", selections=["last"])

    def report(form):
        return cli("report", "out", "published=true", f"format={form}").out

    assert re.search(
        r"DANN +B→K +[\d.]+ +77\.9 +\S+ +Ganin et al\. 2016 +reverse validation +rule, data\n",
        report("terminal"),
    )
    sentence = "Ganin et al. 2016 selects by reverse validation; ours is last."
    for form in ("markdown", "latex", "html"):
        assert all(text in report(form) for text in ("77.9", "rule, data", sentence))
    rows = list(csv.DictReader(io.StringIO(report("csv"))))
    assert len(rows) == 4  # CORAL and the partial averages keep their rows, with no figure.
    (row,) = (row for row in rows if row["published"])
    (record,) = json.loads(report("json"))["published"]
    assert {key: str(value) for key, value in record.items()}.items() <= row.items()
    assert (record["algorithm"], record["published"]) == ("DANN", 77.9)
    assert record["published_difference"] == pytest.approx(float(row["mean"]) - 77.9)
    assert record["published_selection"] == "reverse validation"
    assert sentence in record["published_notes"]


def test_the_figures_print_alone(cli):
    printed = cli("report", "published", "datasets=[office_31]").out
    assert re.search(r"mcc +TLlib +oracle_best +94\.1 +98\.4 .* 89\.6\n", printed)
    assert "Long et al. 2018 (second-hand)" in printed
    with pytest.raises(UserError, match="pacs has no published figures of adaptation"):
        cli("report", "published", "datasets=[pacs]")
