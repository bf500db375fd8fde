"""Updates and penalties against independent calculations."""

import copy
import math
from itertools import combinations

import numpy as np
import pytest
import torch
from helpers.runs import final_weights, job_for, training
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from torch.nn import functional as F

from dabench.algorithms.adaptation import prior_correction
from dabench.algorithms.adaptation.mcc import class_confusion
from dabench.algorithms.common import adversary, distances, random
from dabench.algorithms.generalization.eqrm import kernel_quantile
from dabench.algorithms.generalization.swad import valley
from dabench.data.batch import Batch, Labelled, Unlabelled
from dabench.selection.validators import controlled_risk

close = torch.testing.assert_close


def algorithm(name, **given):
    return training(job_for(name, batch_size=4, **given)).loop.algorithm.double()


def batch(seed=0, **extra):
    torch.manual_seed(seed)
    x = torch.rand(12, 1, 8, 8, dtype=torch.float64)
    return Batch(x, torch.randint(3, (12,)), torch.arange(3), torch.arange(12), **extra)


def gradients(loss, module):
    return torch.cat(
        [
            g.flatten()
            for g in torch.autograd.grad(loss, list(module.parameters()), retain_graph=True)
        ]
    )


def test_mtl_reads_a_moving_mean_of_its_domain():
    mtl, means = algorithm("mtl", algorithm__ema=0.9), torch.zeros(3, 16, dtype=torch.float64)
    for seed in (0, 1):
        data = batch(seed)
        z = mtl.featurizer(data.x).view(3, 4, 16)
        means = 0.9 * z.mean(dim=1) + 0.1 * means
        own, domain = mtl.head.weight.split(16, dim=1)
        logits = z @ own.T + (means @ domain.T)[:, None] + mtl.head.bias
        close(mtl.loss(data), sum(map(F.cross_entropy, logits, data.y.view(3, 4))))
    z = z.flatten(0, 1)
    close(mtl.eval()(data.x), z @ own.T + z.mean(dim=0) @ domain.T + mtl.head.bias)


@pytest.mark.parametrize("dense", [True, False])
def test_arm_appends_each_groups_mean_context(dense):
    arm, x = algorithm("arm", algorithm__dense=dense).eval(), batch().x

    def as_one_group(x):
        return arm.head(
            arm.featurizer(torch.cat([x, arm.context(x).mean(dim=0).expand_as(x)], dim=1))
        )

    close(arm(x), torch.cat([as_one_group(group) for group in x.split(4)]))
    close(arm(x[:7]), as_one_group(x[:7]))


@pytest.mark.parametrize("trained", [True, False])
def test_arms_context_network_learns_unless_switched_off(trained):
    job = job_for("arm", algorithm__train_context=trained, algorithm__dense=False)
    before = training(job).loop.algorithm.context[0].weight
    assert torch.equal(before, final_weights(job)["context.0.weight"]) != trained


def test_cdanns_weights_ignore_how_classes_are_numbered():
    cdann, z = algorithm("cdann"), torch.zeros(4, 16, dtype=torch.float64)
    low, high = (cdann.condition(z, torch.tensor(y))[1] for y in ([0, 0, 0, 1], [2, 2, 2, 1]))
    close(low, high)
    close(low, torch.tensor([1 / 9, 1 / 9, 1 / 9, 1 / 3]).double())


@given(st.integers(1, 7), st.integers(0, 99))
def test_the_ring_is_one_cycle_through_all_domains(domains, seed):
    torch.manual_seed(seed)
    following, visited = random.ring(torch.arange(domains)).tolist(), [0]
    for _ in range(domains - 1):
        visited.append(following[visited[-1]])
    assert sorted(visited) == list(range(domains))
    assert following[visited[-1]] == 0


@given(st.integers(1, 4), st.integers(2, 6), st.integers(1, 30))
def test_distances_match_their_definitions(domains, examples, width):
    z = np.random.RandomState(width).randn(domains, examples, width)

    def kernel(a, b):
        squared = np.square(a[:, None] - b).sum(axis=2)
        return sum(np.exp(-(10.0**power) * squared) for power in range(-3, 4)).mean()

    definitions = {
        distances.between_means: lambda a, b: np.square(a.mean(0) - b.mean(0)).sum(),
        distances.between_covariances: lambda a, b: np.square(np.cov(a.T) - np.cov(b.T)).sum(),
        distances.gaussian_mmd: lambda a, b: kernel(a, a) + kernel(b, b) - 2 * kernel(a, b),
    }
    for ours, definition in definitions.items():
        expected = np.mean([definition(a, b) for a, b in combinations(z, 2)] or [0])
        assert ours(torch.from_numpy(z)).item() == pytest.approx(expected, abs=1e-8)


def test_adaptive_mmd_is_the_unbiased_estimate():
    z = np.random.RandomState(0).randn(2, 6, 3)
    squared = np.square(z.reshape(12, 1, 3) - z.reshape(12, 3)).sum(axis=2)
    kernel = sum(np.exp(-(2.0**power) * squared / squared.mean()) for power in range(-2, 3))
    apart = ~np.eye(6, dtype=bool)
    within = kernel[:6, :6][apart].mean() + kernel[6:, 6:][apart].mean()
    found = distances.gaussian_mmd(torch.from_numpy(z), adaptive=True).item()
    assert found == pytest.approx(within - 2 * kernel[:6, 6:].mean())


def test_mmd_of_distant_wide_features_survives_single_precision():
    z = 5 + 10 * torch.randn(2, 32, 2048, generator=torch.Generator().manual_seed(0))
    assert distances.gaussian_mmd(z).item() == pytest.approx(14 / 32, abs=1e-5)


def test_reversal_scales_only_the_encoders_gradient():
    dann = algorithm("dann", setting="adaptation", optimizer="sgd", lr=1.0)
    data = batch(target=Unlabelled(batch(1).x[:4]))
    dann.progress.fill_(0.1)
    start = copy.deepcopy(dann)
    source, target = start.featurizer(data.x), start.featurizer(data.target.x)
    p_source, p_target = (start.discriminator(z).sigmoid() for z in (source, target))
    domain = -(p_source.log().mean() + (1 - p_target).log().mean()) / 2
    risk, strength = F.cross_entropy(start.head(source), data.y), 2 / (1 + math.exp(-1)) - 1
    dann.update(data)
    for name, loss in (("featurizer", risk - strength * domain), ("discriminator", domain)):
        before, after = (
            torch.nn.utils.parameters_to_vector(getattr(a, name).parameters())
            for a in (start, dann)
        )
        close(before - after, gradients(loss, getattr(start, name)))


def test_confusion_is_least_at_fifty_fifty():
    even, sure = torch.zeros(5), torch.full((5,), 2.0)
    assert adversary.confusion_loss(even, even).item() == pytest.approx(math.log(2))
    expected = -(math.log(1 / (1 + math.exp(-2))) + math.log(1 / (1 + math.exp(2)))) / 2
    assert adversary.confusion_loss(sure, -sure).item() == pytest.approx(expected)


def test_class_confusion_matches_its_definition():
    logits = torch.randn(7, 4, generator=torch.Generator().manual_seed(0)).double()
    p = logits.softmax(dim=1).numpy()
    weights = 1 + np.exp(-stats.entropy(p, axis=1))
    matrix = p.T @ np.diag(7 * weights / weights.sum()) @ p
    matrix /= matrix.sum(axis=1, keepdims=True)
    assert class_confusion(logits).item() == pytest.approx((matrix.sum() - np.trace(matrix)) / 4)


def test_mmes_head_raises_entropy_and_its_encoder_lowers_it(monkeypatch):
    mme, losses = algorithm("mme", setting="semi_supervised"), []
    monkeypatch.setattr(mme, "minimise", lambda loss: losses.append(loss) or loss)
    other = batch(1)
    mme.update(batch(target=Unlabelled(other.x), shots=Labelled(other.x, other.y)))
    entropy = torch.distributions.Categorical(logits=mme(other.x)).entropy().mean()
    close(gradients(losses[1], mme.head), -0.1 * gradients(entropy, mme.head))
    close(gradients(losses[1], mme.featurizer), 0.1 * gradients(entropy, mme.featurizer))


def test_bbse_and_em_recover_a_prior_exactly():
    # The classifier is right 80% of the time; the source is 50/50 and the target 25/75.
    y = torch.tensor([0] * 10 + [1] * 10)
    predicted = torch.tensor([0] * 8 + [1] * 2 + [0] * 2 + [1] * 8)
    on_target = torch.tensor([0] * 35 + [1] * 65)
    close(prior_correction.bbse(predicted, y, on_target, 2), torch.tensor([0.5, 1.5]).double())
    posteriors = torch.tensor([[0.8, 0.2], [0.2, 0.8]]).double()[on_target]
    found = prior_correction.em(posteriors, torch.tensor([0.5, 0.5]).double())
    close(found, torch.tensor([0.25, 0.75]).double(), atol=1e-5, rtol=0)


def test_devs_control_variate():
    weights, losses = np.array([0.5, 1.0, 3.0]), np.array([1.0, 2.0, 0.5])
    slope = np.polyfit(weights, weights * losses, 1)[0]
    assert controlled_risk(weights, losses) == pytest.approx(4 / 3 - slope * 0.5)
    assert controlled_risk(np.ones(3), losses) == pytest.approx(losses.mean())


def test_fish_keeps_a_share_of_a_pass_over_the_domains(monkeypatch):
    monkeypatch.setattr(random, "permutation", lambda size, like: torch.tensor([2, 0, 1]))
    fish, data = algorithm("fish", algorithm__meta_lr=0.3), batch()
    inner, start = copy.deepcopy(fish), copy.deepcopy(fish)
    adam = torch.optim.Adam(inner.parameters(), lr=0.01)
    for domain in (2, 0, 1):
        adam.zero_grad()
        F.cross_entropy(inner(data.x.split(4)[domain]), data.y.split(4)[domain]).backward()
        adam.step()
    fish.update(data)
    for ours, old, new in zip(*(a.parameters() for a in (fish, start, inner)), strict=True):
        close(ours, old + 0.3 * (new - old))


def test_fishr_matches_explicit_per_example_gradients():
    fishr, smoothed = algorithm("fishr", algorithm__anneal_steps=0), 0
    fishr.before_step(0)
    for seed in (0, 1):
        data = batch(seed)
        losses = F.cross_entropy(fishr(data.x), data.y, reduction="none")
        each = torch.stack([gradients(loss, fishr.head) for loss in losses]).view(3, 4, -1)
        smoothed = 0.95 * smoothed + 0.05 * each.var(dim=1, correction=0)
        penalty = (smoothed / 0.05).var(dim=0, correction=0).mean()
        close(fishr.loss(data), losses.mean() + 1000 * penalty)


@given(
    st.lists(st.floats(0.1, 3), min_size=2, max_size=6).filter(lambda r: np.std(r) > 0.05),
    st.floats(0.5, 0.99),
)
def test_eqrms_quantile_and_its_gradient(risks, quantile):
    def exact(risks):
        estimate = stats.gaussian_kde(risks, 1.06 * len(risks) ** -0.2)
        return optimize.brentq(
            lambda q: estimate.integrate_box_1d(-np.inf, q) - quantile, -20, 20, xtol=1e-14
        )

    values = torch.tensor(risks, dtype=torch.float64, requires_grad=True)
    found = kernel_quantile(values, quantile)
    assert found.item() == pytest.approx(exact(risks), abs=1e-5)
    grads = optimize.approx_fprime(risks, exact, 1e-6)
    assert torch.autograd.grad(found, values)[0].numpy() == pytest.approx(grads, abs=1e-3)


def test_miros_penalty_is_a_gaussian_likelihood():
    miro, data = algorithm("miro"), batch()
    original = miro.featurizer(data.x)
    with torch.no_grad():
        miro.featurizer.model[1].weight += 0.01
    moved = miro.featurizer(data.x)
    likelihood = torch.distributions.Normal(moved, 0.1**0.5).log_prob(original).mean()
    penalty = -likelihood - math.log(2 * math.pi) / 2
    close(miro.loss(data), F.cross_entropy(miro.head(moved), data.y) + 0.1 * penalty)


def test_the_valley_of_swad():
    assert valley([9, 5, 1, 2, 1.5, 1.9, 3, 3, 1], 3, 2, 1.3) == range(2, 6)
    assert valley([9, 5, 1, 2, 1.5, 1.9, 3, 1, 3], 3, 2, 1.3) == range(2, 9)
    assert not valley([5, 4, 3, 2, 1], 3, 2, 1.3)


def weights_after_each_step(run, module):
    algorithm, seen = run.loop.algorithm, []
    optimiser = list(algorithm.optimisers.values())[-1]
    step = optimiser.inner.step
    optimiser.inner.step = lambda: (step(), seen.append(module(algorithm).detach().clone()))
    return seen


@pytest.mark.parametrize("noise", [0.2, 0.9, 1.5])
def test_swad_is_the_mean_of_the_steps_in_its_valley(noise):
    given = {"algorithm__patience_end": 3, "algorithm__tolerance": 1.1, "dataset__noise": noise}
    run = training(job_for("swad", steps=203, eval_every=5, **given))
    seen = weights_after_each_step(run, lambda swad: swad.base.featurizer.model[1].weight)
    first, last = run.run()["findings"]["averaged_steps"]
    assert last > first
    close(
        run.loop.algorithm.base.featurizer.model[1].weight,
        torch.stack(seen[first : last + 1]).mean(dim=0),
    )


def test_erm_plus_plus_predicts_from_the_mean_since_burn_in():
    run = training(
        job_for("erm_plus_plus", steps=40, algorithm__warm_steps=6, algorithm__burn_in=4), ("test",)
    )
    seen = weights_after_each_step(run, lambda own: own.head.weight)
    run.run()
    assert len(seen) == 34
    close(run.loop.algorithm.mean[1].weight, torch.stack(seen[4:]).mean(dim=0))


@pytest.mark.parametrize(("step", "share"), [(0, 1), (50, 1), (75, 0.5), (99, 0.02)])
def test_the_late_linear_schedule_is_cyclegans(step, share):
    optimiser = algorithm("erm", schedule="late_linear").optimisers["all"]
    optimiser.set_progress(step, 100)
    assert optimiser.inner.param_groups[0]["lr"] == pytest.approx(0.01 * share)


def test_the_annealed_schedule_is_ganins():
    optimiser = algorithm("erm", schedule="annealed").optimisers["all"]
    optimiser.set_progress(30, 100)
    assert optimiser.inner.param_groups[0]["lr"] == pytest.approx(0.01 / 4**0.75)
