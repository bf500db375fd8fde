"""Inheritance and draws."""

import pytest
from helpers.runs import job_for
from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf

from dabench.config import search
from dabench.config.registry import CONFIGS, Registry
from dabench.errors import UserError
from dabench.plugins.importer import KINDS


def test_the_registry_inherits_as_hydra_does(monkeypatch):
    store = ConfigStore.instance()  # An earlier `train` in this process has filled it.
    monkeypatch.setattr(store, "repo", {k: v for k, v in store.repo.items() if k not in KINDS})
    with initialize_config_dir(str(CONFIGS), version_base="1.3"):
        registry, own = Registry(), {"label": 0, "order": 0}
        for kind, name in ((one, name) for one in KINDS for name in registry.names(one)):
            composed = OmegaConf.to_container(compose(f"{kind}/{name}"))[kind]
            assert composed | own == registry.inherited(kind, name) | own


def test_a_draw_is_shared_by_algorithms_and_beaten_by_the_user():
    assert (
        job_for("irm", draw=3).drawn_config().optimization.lr
        == job_for("erm", draw=3).drawn_config().optimization.lr
    )
    assert (
        job_for(draw=3).drawn_config().optimization.lr
        != job_for(draw=3, trial=1).drawn_config().optimization.lr
    )
    assert job_for(draw=3, lr=0.01).drawn_config().optimization.lr == 0.01


def test_draws_follow_their_distribution():
    sizes = [search.sample("batch_size", "floor(2^U(3, 5.5))", 0, draw) for draw in range(3000)]
    assert (min(sizes), max(sizes)) == (8, 45)
    assert sum(size < 16 for size in sizes) / 3000 == pytest.approx(1 / 2.5, abs=0.03)
    with pytest.raises(UserError, match="low to high"):
        search.sample("alpha", "10^U(-1, -1)", 0, 1)
