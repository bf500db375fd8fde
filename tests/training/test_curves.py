"""Training gives what it gave, until a version says otherwise."""

import pytest
from helpers import curve_cases, curves

from dabench.config.registry import Registry
from dabench.data import splits
from dabench.records.provenance import SCHEMAS
from dabench.training.optimizers import FusedOptimizer


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return curve_cases.write_data(tmp_path_factory.mktemp("curves"))


@pytest.mark.parametrize("keys", curves.CASES)
def test_a_curve_moves_only_with_a_version(keys, data):
    now, smallest = curves.run_case(keys, data)
    assert now["versions"] == curves.STORED.get(keys, {}).get("versions"), "run `make curves`"
    advice = "raise the entry's `version`, or CORE_VERSION, and run `make curves`"
    assert curves.moved(now, curves.STORED[keys], smallest) == [], advice


@pytest.mark.parametrize(
    ("owner", "name", "changed"),
    [
        (splits, "split_seed", lambda trial, index: trial + index),
        (FusedOptimizer, "set_progress", lambda *_: None),
    ],
)
def test_a_change_to_the_core_would_be_noticed(owner, name, changed, monkeypatch, data):
    keys = "dataset=blobs optimizer=sgd lr_decay=0.1"
    monkeypatch.setattr(owner, name, changed)
    now, smallest = curves.run_case(keys, data)
    assert curves.moved(now, curves.STORED[keys], smallest)


def test_every_shipped_entry_has_a_version_of_its_own():
    registry = Registry()
    entries = [(kind, name) for kind in SCHEMAS for name in registry.names(kind)]
    assert [entry for entry in entries if "version" not in registry.header(*entry)] == []
