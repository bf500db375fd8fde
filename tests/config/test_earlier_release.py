"""Entries and kept models from before the shipped methods gained arguments and recipes."""

import pytest
from helpers.plugins import quick, weighted, write_plugin
from helpers.runs import REGISTRY, job_for

from dabench import UserError
from dabench.config.compose import compose
from dabench.config.registry import Registry
from dabench.records.stored_config import from_document, to_document, with_entries

SUBCLASS = """
from dabench.algorithms import AdaptingDANN

class Mine(AdaptingDANN):
    def __init__(self, setup, penalty_weight, encoder_loss):
        super().__init__(setup, penalty_weight, encoder_loss)
"""
CHILD = "defaults: [dann, _self_]\n_target_: mine.Mine\n"


def test_a_subclass_need_not_take_its_parents_unset_arguments():
    mine = {"algorithm": "mine", "plugins": weighted(SUBCLASS, CHILD), "setting": "adaptation"}
    assert quick(**mine).score == quick(algorithm="dann", setting="adaptation").score
    with pytest.raises(UserError, match=r"does not take.*algorithm\.ramp_steps=null"):
        quick(**mine, algorithm__ramp_steps=5)


@pytest.mark.parametrize(("line", "due"), [("", 1000), ("ramp_steps: 5", 5), ("ramp_steps:", None)])
def test_a_childs_argument_wins_over_its_parents_recipe(line, due):
    registry = Registry(weighted(SUBCLASS, CHILD + line))
    config = compose(registry, {"dataset": "mnist_to_usps", "algorithm": "mine"})
    assert config.algorithm.arguments["ramp_steps"] == due


def test_a_users_entry_is_never_a_shipped_ones_parent():
    registry = Registry(write_plugin({"algorithm/dan.yaml": "_target_: mine.Mine\nweight: 1.0"}))
    assert registry.inherited("algorithm", "jan") == REGISTRY.inherited("algorithm", "jan")


@pytest.mark.parametrize(
    ("algorithm", "given"),
    [
        ("mme", {"dataset": "office_31", "setting": "semi_supervised"}),
        ("cdann", {"dataset": "office_31", "model__frozen": True}),
        ("cdann", {"dataset": "office_home", "setting": "adaptation"}),
        ("adda", {"dataset": "office_31"}),
        ("adda", {"dataset": "mnist_to_usps"}),
    ],
)
def test_a_stored_run_is_built_without_the_arguments_that_it_lacks(algorithm, given):
    added = {"algorithm.bottleneck", "algorithm.discriminator", "algorithm.randomized"}
    added |= {"algorithm.aligns", "algorithm.adapt_weight_decay", "dataset.crop_pct"}
    stored = to_document(job_for(algorithm, **given).config)
    stored["values"] = {k: v for k, v in stored["values"].items() if k not in added}
    values = with_entries(from_document(stored), REGISTRY).values
    assert {values.get(key) for key in added} == {None}
