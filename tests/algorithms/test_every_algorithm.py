"""What must hold of every registered algorithm. A new entry is tested with no new code."""

import pytest
import torch
from helpers.runs import (
    FORMS,
    REGISTRY,
    Stop,
    final_weights,
    job_for,
    same,
    small,
    stable,
    training,
)

from dabench.config import search
from dabench.config.entry import AlgorithmEntry
from dabench.errors import UserError
from dabench.inspection.scores import score
from dabench.inspection.trained import Trained, find_run
from dabench.selection.base import Rule

GENERALIZING = [name for name, setting in FORMS if setting == "generalization"]
ADAPTING = [form for form in FORMS if form[1] != "generalization"]
READING_THE_TARGET = [
    (name, setting)
    for name, setting in ADAPTING
    if REGISTRY.entry(AlgorithmEntry, name).under(["unlabelled"]).unlabelled
]
LABEL_FREE = [
    measure
    for name in REGISTRY.names("selection")
    for measure in Rule.named(REGISTRY, name).entry.measures
    if "." in measure
]


@pytest.mark.parametrize(("name", "setting"), FORMS)
@pytest.mark.parametrize(("draw", "sources"), [(0, "abc"), (0, "a"), (1, "ab"), (2, "abc")])
def test_learns_saves_and_reloads(name, setting, draw, sources, tmp_path):
    # A slow draw of a two-player game gives the classifier one step in eight.
    steps = (
        60
        * job_for(name, setting=setting, draw=draw)
        .drawn_config()
        .values.get("algorithm.d_steps", 1)
        + 30
    )
    given = {"steps": steps, "eval_every": 15, "draw": draw, "sources": list(sources)}
    given |= {"model__width": 64} | ({} if draw else {"batch_size": 32, "lr": 0.003})
    if name == "cyclegan":  # Its classifier has two fifths of the steps, on imperfect images.
        given |= {"steps": 150, "batch_size": 8, "algorithm__blocks": 0, "dataset__noise": 0.05}
    job = job_for(name, setting=setting, **given)
    record = training(job, keep="training_domain").run()
    validation = torch.tensor(
        [v for k, v in record["curves"].items() if k.startswith("source_val")]
    )
    best = int(validation.mean(dim=0).argmax())
    assert validation[:, best].mean() > 0.6
    reloaded = Trained.load(find_run(tmp_path), {}, {"plugins": REGISTRY.plugins})
    assert (
        score(reloaded, "d").score
        == 100 * record["curves"]["test/d"][record["steps"].index(reloaded.kept.step)]
    )


@pytest.mark.parametrize(("name", "setting"), FORMS)
def test_each_searched_hyperparameter_changes_the_weights(name, setting):
    spaces = job_for(name, setting=setting).config.search
    for key, space in spaces.items():
        low, high = (search.at(key, space, quantile) for quantile in (0.0, 0.99))
        runs = [small(name, setting, **{key: value}) for value in (low, high)]
        first, second = (
            {k: v for k, v in final_weights(job).items() if "head" in k} for job in runs
        )
        if name == "adda":
            first, second = (final_weights(job) for job in runs)
        assert not same(first, second), key


@pytest.mark.parametrize(("name", "setting"), FORMS)
def test_every_trainable_parameter_moves(name, setting):
    run = training(small(name, setting), ("source_val", "test"))
    trainable = {k: p for k, p in run.loop.algorithm.named_parameters() if p.requires_grad}
    before = {key: parameter.clone() for key, parameter in trainable.items()}
    run.run()
    assert [key for key in trainable if torch.equal(before[key], trainable[key])] == []


@pytest.mark.parametrize(("name", "setting"), FORMS)
def test_a_run_stopped_at_every_checkpoint_ends_the_same(name, setting):
    job = small(name, setting, model__dropout=0.2, schedule="annealed")
    whole = training(job, output_dir="whole")
    expected = whole.run()

    def stop(row):
        raise Stop

    stops = 0
    while True:
        resumed = training(job, observer=stop, save_every=0)
        try:
            record = resumed.run()
            break
        except Stop:
            stops += 1
    assert stops >= 4
    assert stable(record) == stable(expected)
    assert same(resumed.loop.algorithm.state_dict(), whole.loop.algorithm.state_dict())


@pytest.mark.parametrize("name", GENERALIZING)
def test_evaluating_everything_changes_no_score(name):
    job = small(name, model__dropout=0.2, dataset__noise=0.6)
    lean = training(job).run()["curves"]
    full = training(job, ("source_train", "source_val", "target_val", "test")).run()["curves"]
    for key, curve in lean.items():
        assert all(value in (None, other) for value, other in zip(curve, full[key], strict=True))
    assert lean["test/d"][-1] is not None


@pytest.mark.parametrize("name", GENERALIZING)
def test_generalization_never_reads_the_target(name):
    other = small(name, dataset__target_offset=1.0, dataset__scramble_target=True)
    assert same(final_weights(small(name)), final_weights(other))


@pytest.mark.parametrize(("name", "setting"), READING_THE_TARGET)
def test_the_targets_inputs_change_the_model(name, setting):
    moved = small(name, setting, dataset__target_offset=0.2)
    assert not same(final_weights(small(name, setting)), final_weights(moved))


@pytest.mark.parametrize(
    ("name", "setting"), [form for form in ADAPTING if form[0] != "train_on_target"]
)
def test_the_targets_hidden_labels_change_nothing(name, setting):
    measures = ("source_val", "test", "target_val", *LABEL_FREE)
    runs = [
        training(small(name, setting, eval_every=6, dataset__scramble_target=scramble), measures)
        for scramble in (False, True)
    ]
    true, scrambled = (run.run()["curves"] for run in runs)
    assert same(*(run.loop.algorithm.state_dict() for run in runs))
    assert {key for key in true if true[key] != scrambled[key]} <= {"test/d", "target_val/d"}
    labels = (run.data.target["test"].loaded.y for run in runs)
    assert not torch.equal(*labels)


@pytest.mark.parametrize("name", GENERALIZING)
def test_swad_wraps_it(name):
    if name == "swad":
        name = "erm"
    wrapped = job_for(
        "swad", algorithm__base=name, steps=60, model__width=64, lr=0.003, batch_size=32
    )
    assert set(job_for(name).config.search) <= {*wrapped.config.search, "lr", "batch_size"}
    if name == "erm_plus_plus":  # It predicts from a mean of its own, which SWAD would not change.
        with pytest.raises(UserError, match="swad cannot wrap ERMPlusPlus"):
            training(wrapped)
        return
    record = training(wrapped).run()
    assert record["steps"] == [59]
    assert record["curves"]["source_val/a"][0] > 0.5


@pytest.mark.parametrize("name", GENERALIZING)
def test_predictions_depend_on_the_batch_only_if_declared(name):
    run = training(small(name))
    run.run()
    algorithm, x = run.loop.algorithm.eval(), torch.rand(10, 1, 8, 8)
    assert torch.equal(algorithm(x), algorithm(x))
    alone = torch.allclose(algorithm(x)[:3], algorithm(x[:3]), atol=1e-5)
    assert alone == (algorithm.eval_batch is None)
